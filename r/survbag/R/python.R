# The way to Python and back. Data cross as plain vectors, which every version of reticulate
# and pandas converts alike; inst/python/survbag_from_r.py is the other half.

session <- new.env()

python <- function() {
  if (is.null(session$module)) {
    if (!reticulate::py_module_available("survbag")) {
      stop(
        "The Python package survbag was not found. Install it, and before starting R set ",
        "RETICULATE_PYTHON to that Python or activate its environment.",
        call. = FALSE
      )
    }
    folder <- system.file("python", package = "survbag")
    session$module <- reticulate::import_from_path("survbag_from_r", folder, delay_load = FALSE)
  }
  session$module
}

# Calls a Python function, whose warnings and errors become R's.
invoke <- function(target, name, ..., options = list()) {
  reply <- python()$invoke(target, name, unname(list(...)), to_python(options, NULL))
  for (text in reply$warnings) warning(text, call. = FALSE)
  if (!is.null(reply$error)) stop(reply$error, call. = FALSE)
  from_python(reply$value)
}

from_python <- function(value) {
  if (is.array(value) && length(dim(value)) == 1L) return(as.vector(value))
  if (!is.list(value) || is.null(value$labels)) return(value)
  labels <- lapply(value$labels, as.character)
  if (length(labels) == 1L) return(stats::setNames(as.vector(value$values), labels[[1L]]))
  structure(value$values, dimnames = labels)
}

to_python <- function(value, name) {
  if (is.null(value) || inherits(value, "python.builtin.object")) return(value)
  if (inherits(value, "survbag_censoring")) {
    return(invoke(NULL, attr(value, "constructor"), options = unclass(value)))
  }
  if (inherits(value, "survbag")) return(python_model(value))
  if (inherits(value, "formula")) return(formula_text(value))
  if (is.data.frame(value)) return(python_frame(value))
  if (is.function(value)) return(python_censoring_function(value))
  # Row numbers count from 1 in R.
  if (identical(name, "cv") && is.list(value)) {
    value <- rapply(value, function(rows) array(rows - 1), how = "list")
  }
  if (is.list(value)) {
    names <- if (is.null(names(value))) rep("", length(value)) else names(value)
    return(stats::setNames(Map(to_python, value, names), names(value)))
  }
  if (is.factor(value)) value <- as.character(value)
  if (is.double(value) && isTRUE(all(value == round(value) & abs(value) < 2^31))) {
    storage.mode(value) <- "integer"
  }
  if (!is.null(names(value))) as.list(value) else value
}

formula_text <- function(formula) {
  attributes(formula) <- NULL
  text <- deparse1(formula)
  # A cut-off such as a median may need more than R's usual 15 digits.
  if (!identical(str2lang(text), formula)) text <- deparse1(formula, control = "digits17")
  enc2utf8(text)
}

python_frame <- function(data) {
  columns <- Map(plain_column, data, names(data))
  automatic <- .row_names_info(data) <= 0L
  # py_call() leaves the result in Python.
  reticulate::py_call(
    python()$frame, as.list(enc2utf8(names(data))), unname(columns), nrow(data),
    if (!automatic) as.list(rownames(data))
  )
}

# A column as numbers, NA included, with what Python needs to restore its type.
plain_column <- function(column, name) {
  plain <- function(kind, values, levels = NULL) list(kind, array(as.double(values)), levels)
  if (is.list(column) || NCOL(column) != 1L) {
    stop("Column '", name, "' is a list or a matrix; make plain columns of it.", call. = FALSE)
  }
  if (is.factor(column) || is.character(column)) {
    kind <- if (is.factor(column)) "factor" else "text"
    column <- as.factor(column)
    levels <- enc2utf8(levels(column))
    # A level made by addNA() is a level like any other.
    return(plain(kind, column, as.list(replace(levels, is.na(levels), "(Missing)"))))
  }
  if (inherits(column, "difftime")) return(plain("duration", as.double(column, units = "secs")))
  if (inherits(column, c("Date", "POSIXt"))) return(plain("date", as.POSIXct(column)))
  plain(if (is.logical(column)) "logical" else "number", column)
}

python_censoring_function <- function(model) {
  as_frame <- function(x, names) stats::setNames(as.data.frame(x), names)
  python()$censoring_function(function(time, censored, x, weights, newx, times, names) {
    names <- as.character(names)
    as.matrix(model(
      as.vector(time), as.vector(censored), as_frame(x, names), as.vector(weights),
      as_frame(newx, names), as.vector(times)
    ))
  })
}
