# Calls to Python, with their arguments and results.

# Calls a Python function, whose warnings and errors become R's. The result is a vector or a
# matrix, a data frame ("table"), printed "text", or left in "python".
invoke <- function(target, name, ..., options = list(), form = "plain") {
  reply <- python("calls")$invoke(target, name, unname(list(...)), to_python(options), form)
  for (text in reply$warnings) warning(text, call. = FALSE)
  if (!is.null(reply$error)) stop(reply$error, call. = FALSE)
  if (form == "python") reticulate::py_get_attr(reply$value, "value") else from_python(reply$value)
}

from_python <- function(value) {
  if (is.array(value) && length(dim(value)) == 1L) return(as.vector(value))
  if (!is.list(value)) return(value)
  if (identical(names(value), c("names", "columns"))) {
    return(list2DF(stats::setNames(lapply(value$columns, restore_column), value$names)))
  }
  if (!identical(names(value), c("values", "labels"))) return(value)
  labels <- lapply(value$labels, function(axis) if (!is.null(axis)) as.character(axis))
  if (length(labels) == 1L) return(stats::setNames(as.vector(value$values), labels[[1L]]))
  structure(value$values, dimnames = labels)
}

restore_column <- function(column) {
  values <- as.vector(column$values)
  values[is.na(values)] <- NA
  levels <- as.character(column$levels)
  switch(column$kind,
    number = values,
    logical = as.logical(values),
    text = levels[values],
    factor = factor(levels[values], levels),
    duration = as.difftime(values / SECONDS[["days"]], units = "days"),
    date = .POSIXct(values, "UTC")
  )
}

# The options whose names mean something, unlike those of times = quantile(x).
BY_NAME <- c("screening", "coef", "columns")
# The options that are lists even when they have one value.
SEQUENCES <- c("values", "thresholds", "periods", "linear")

to_python <- function(value, name = "") {
  if (is.null(value) || inherits(value, "python.builtin.object")) return(value)
  if (inherits(value, "survbag_settings")) {
    if (!is.null(attr(value, "formula"))) {
      stop("These models share one formula, so give them none of their own.", call. = FALSE)
    }
    return(construct(value))
  }
  if (inherits(value, "survbag")) return(python_model(value))
  if (inherits(value, "formula")) return(formula_text(value))
  if (is.data.frame(value)) return(python_frame(value))
  if (is.function(value)) return(python_function(value, name))
  if (is.list(value)) {
    inner <- if (nzchar(name) || is.null(names(value))) name else names(value)
    if (name == "columns") inner <- "values"
    return(stats::setNames(Map(to_python, value, rep_len(inner, length(value))), names(value)))
  }
  if (inherits(value, "difftime")) {
    return(reticulate::py_call(python("tables")$column, "duration", array(seconds(value)), NULL))
  }
  if (is.factor(value)) value <- as.character(value)
  if (is.double(value) && isTRUE(all(value == round(value) & abs(value) < 2^31))) {
    storage.mode(value) <- "integer"
  }
  # Python would read an integer NA as a number.
  if (is.integer(value) && anyNA(value)) storage.mode(value) <- "double"
  if (name %in% BY_NAME && !is.null(names(value))) return(as.list(value))
  value <- unname(value)
  if (name %in% SEQUENCES && !identical(value, "auto")) as.list(value) else value
}

python_function <- function(f, name) {
  if (name != "prior") {
    packed <- python_censoring_function(f)
    return(if (name == "model") packed else invoke(NULL, "CustomCensoring", packed, form = "python"))
  }
  reticulate::py_call(python("models")$prior_function, function(n, seed) {
    python_frame(with_seed(seed, f(n)))
  })
}

with_seed <- function(seed, value) {
  state <- globalenv()$.Random.seed
  on.exit(session$bridge$restore_generator(state))
  set.seed(seed)
  value
}

python_censoring_function <- function(f) {
  python("calls")
  reticulate::py_call(session$packed, session$bridge$pack(f))
}

formula_text <- function(formula) {
  attributes(formula) <- NULL
  text <- deparse1(formula)
  # A cut-off such as a median may need more than R's usual 15 digits.
  if (!identical(str2lang(text), formula)) text <- deparse1(formula, control = "digits17")
  enc2utf8(text)
}
