# Data frames cross as plain vectors, which every version of reticulate and pandas converts alike.

SECONDS <- c(secs = 1, mins = 60, hours = 3600, days = 86400, weeks = 604800)

seconds <- function(duration) as.double(duration, units = "secs")

python_frame <- function(data) {
  columns <- unclass(split_surv_columns(data))
  build_frame(columns, data, python("tables")$frame, as.list(as_utf8(names(columns))))
}

# `rows` is the data frame that the list of columns is from. `make` takes the dots, then the parts.
build_frame <- function(columns, rows, make, ...) {
  # Plain numbers cross as one matrix, since each crossing costs more than most columns do.
  plain <- lengths(lapply(columns, attributes), FALSE) == 0L
  numbers <- unlist(columns[plain], recursive = FALSE, use.names = FALSE)
  has_logicals <- length(rapply(columns[plain], length, "logical")) > 0L
  if (!is.numeric(numbers) || has_logicals) {
    plain[plain] <- vapply(columns[plain], is.numeric, NA)
    numbers <- unlist(columns[plain], use.names = FALSE)
  }
  # py_call() leaves the result in Python.
  reticulate::py_call(
    make, ..., matrix(as.double(numbers), nrow(rows), sum(plain)),
    unname(lapply(columns[!plain], plain_column)), which(unname(!plain)) - 1L,
    if (.row_names_info(rows) < 0L) NULL else as.list(as_utf8(rownames(rows)))
  )
}

# A column as numbers, NA included, with what Python needs to restore its type.
plain_column <- function(column) {
  plain <- function(kind, values, levels = NULL) list(kind, array(as.double(values)), levels)
  if (inherits(column, c("Date", "POSIXt"))) return(plain("date", as.POSIXct(column)))
  if (is.list(column) || is.complex(column) || is.raw(column) || NCOL(column) != 1L) {
    return(plain("container", numeric(NROW(column))))
  }
  column <- without_labels(column)
  if (is.factor(column) || is.character(column)) {
    kind <- if (is.factor(column)) "factor" else "text"
    if (is.character(column)) column <- factor(as_utf8(column))
    levels <- as_utf8(levels(column))
    # A level made by addNA() is a level like any other.
    return(plain(kind, column, as.list(replace(levels, is.na(levels), "(Missing)"))))
  }
  if (inherits(column, "difftime")) return(plain("duration", seconds(column)))
  plain(if (is.logical(column)) "logical" else "number", column)
}

# haven's codes for missing values are read here, as is.na() knows them only once haven is loaded.
without_labels <- function(column) {
  if (!inherits(column, "haven_labelled")) return(column)
  values <- as.vector(unclass(column))
  range <- attr(column, "na_range")
  missing <- values %in% attr(column, "na_values")
  if (length(range)) missing <- missing | (values >= range[1L] & values <= range[2L])
  replace(values, which(missing), NA)
}

# Text that is not valid, as from a file read without its encoding, is most often Latin-1.
as_utf8 <- function(text) {
  text <- as.character(text)
  invalid <- !validEnc(text)
  text[invalid] <- iconv(text[invalid], "latin1", "UTF-8")
  enc2utf8(text)
}

# A Surv column y as the columns y.time and y.status, after any y.entry.
surv_parts <- function(y, name) {
  type <- attr(y, "type")
  if (!type %in% c("right", "counting", "mright", "mcounting")) {
    stop(
      "'", name, "' is a Surv of type \"", type, "\". Left and interval censoring are not supported.",
      call. = FALSE
    )
  }
  parts <- lapply(seq_len(ncol(y)), function(j) unname(unclass(y)[, j]))
  names(parts) <- paste0(name, utils::tail(c(".entry", ".time", ".status"), ncol(y)))
  if (startsWith(type, "m")) {
    states <- c("(censored)", attr(y, "states"))
    parts[[ncol(y)]] <- factor(states[parts[[ncol(y)]] + 1], states)
  }
  parts
}

surv_names <- function(data) {
  columns <- unclass(data)
  matrices <- columns[lengths(lapply(columns, dim), FALSE) > 0L]
  names(Filter(function(column) inherits(column, "Surv"), matrices))
}

split_surv_columns <- function(data, names = surv_names(data)) {
  for (name in names) {
    parts <- surv_parts(data[[name]], name)
    data[[name]] <- NULL
    data[names(parts)] <- parts
  }
  data
}

check_frame <- function(data, name) {
  if (missing(data) || !is.data.frame(data)) {
    why <- if (name == "newdata") ": a fit keeps no patient's covariates"
    stop(name, " must be a data frame", why, ".", call. = FALSE)
  }
}

# Only the columns that predictions read, which may be 30 of 20,000.
model_columns <- function(object, newdata) {
  check_frame(newdata, "newdata")
  model <- live(object)
  columns <- .subset(newdata, names(newdata) %in% model$read)
  # With all the columns, Python can tell which may be the missing one misspelt.
  if (length(columns) < length(model$read)) return(python_frame(newdata))
  if (!identical(names(columns), model$names)) {
    model$fill <- python("tables")$Header(as.list(as_utf8(names(columns))))$fill
    model$names <- names(columns)
  }
  build_frame(columns, newdata, model$fill)
}

new_rows <- function(newdata) {
  check_frame(newdata, "newdata")
  python_frame(as.data.frame(newdata))
}
