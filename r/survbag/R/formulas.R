# What R would find outside the data, or read in its own way, is written into a formula for Python.

# Gives the expression with its outside constants spelt out. Those constants, and the outside
# vectors that have a value for each row, are added to the environment `found`.
look_outside <- function(expression, data, home, found, is_set = FALSE,
                         outside = setdiff(all.vars(expression), c(names(data), "."))) {
  if (!length(outside)) return(expression)
  is_part <- is.call(expression) && deparse1(expression[[1L]]) %in% c("$", "[", "[[")
  if (is.name(expression) || is_part) {
    root <- all.vars(expression)[1L]
    if (!root %in% outside || !exists(root, home)) return(expression)
    value <- eval(expression, home)
    if (!is.atomic(value) || !length(value)) return(expression)
    if (!is_set && NROW(value) == nrow(data) && NROW(value) > 1L) {
      name <- deparse1(expression, backtick = FALSE)
      found$columns[[name]] <- value
      return(as.name(name))
    }
    if (!is_part) found$constants[[root]] <- value
    return(literal(value))
  }
  if (!is.call(expression)) return(expression)
  for (i in seq_along(expression)[-1L]) {
    is_set <- i == 3L && identical(expression[[1L]], quote(`%in%`))
    if (is.language(expression[[i]])) {
      expression[[i]] <- look_outside(expression[[i]], data, home, found, is_set, outside)
    }
  }
  expression
}

literal <- function(value) {
  if (inherits(value, "difftime")) {
    stop("Give a duration in a formula as a number, in the units of its column.", call. = FALSE)
  }
  value <- if (is.numeric(value)) as.double(value) else as.vector(value)
  if (length(value) == 1L) value else as.call(c(quote(c), as.list(value)))
}

OPERATORS <- c("~", "+", "-", "*", ":", "^", "(", "/")

# Python computes with durations in days, and R in each one's own units.
in_own_units <- function(expression, data, is_term = TRUE) {
  if (is_term && is.name(expression)) return(expression)
  if (!is.null(unit <- unit_of(expression, data))) {
    days <- call("as.numeric", as.name(all.vars(expression)))
    if (unit == "days") return(if (is.name(expression)) expression else days)
    ratio <- SECONDS[[unit]] / SECONDS[["days"]]
    return(call("I", if (ratio > 1) call("/", days, ratio) else call("*", days, round(1 / ratio))))
  }
  if (!is.call(expression)) return(expression)
  is_term <- is_term && deparse1(expression[[1L]]) %in% OPERATORS
  for (i in seq_along(expression)[-1L]) {
    if (is.language(expression[[i]])) expression[[i]] <- in_own_units(expression[[i]], data, is_term)
  }
  expression
}

# The unit of a duration x, or of as.numeric(x); NULL for anything else.
unit_of <- function(expression, data) {
  is_number <- is.call(expression) && deparse1(expression[[1L]]) %in% c("as.numeric", "as.double")
  inner <- if (is_number) expression[[2L]] else expression
  column <- if (is.name(inner)) .subset2(data, as.character(inner))
  if (!inherits(column, "difftime")) return(NULL)
  if (is_number && length(expression) > 2L) match.arg(expression[[3L]], names(SECONDS)) else units(column)
}

outcome_unit <- function(outcome, data) {
  if (is.call(outcome)) unlist(lapply(as.list(outcome)[-1L], unit_of, data))[1L]
}

# Durations among the options, such as times, as numbers in the outcome's unit.
in_unit <- function(options, unit) {
  if (is.null(unit)) return(options)
  is_time <- names(options) %in% c("times", "time", "given", "horizon", "periods")
  options[is_time] <- lapply(options[is_time], function(value) {
    if (inherits(value, "difftime")) as.double(value, units = unit) else value
  })
  options
}

translate <- function(formula, data, found) {
  home <- environment(formula)
  attributes(formula) <- NULL
  formula <- look_outside(formula, data, home, found)
  columns <- c(data, found$columns)
  columns <- columns[names(columns) %in% all.vars(formula)]
  if (any(vapply(columns, inherits, NA, "difftime"))) formula <- in_own_units(formula, columns)
  structure(formula, class = "formula")
}

# The formulas among the options, and the terms of force, which must be spelt as the model's are.
translate_options <- function(options, data, found) {
  if (is.character(options[["force"]]) && length(found$constants)) {
    home <- list2env(found$constants, parent = emptyenv())
    options$force <- vapply(options$force, FUN.VALUE = "", USE.NAMES = FALSE, function(text) {
      term <- tryCatch(str2lang(text), error = function(plain_name) NULL)
      if (is.call(term)) formula_text(look_outside(term, data, home, found)) else text
    })
  }
  options[] <- lapply(options, function(value) {
    if (inherits(value, "formula")) {
      # A history's columns come before the workspace, as the data's do.
      history <- options[["history"]]
      data[setdiff(names(history), names(data))] <- NA
      return(translate(value, data, found))
    }
    if (is.list(value) && (!is.object(value) || inherits(value, "survbag_settings"))) {
      return(translate_options(value, data, found))
    }
    value
  })
  options
}
