# From a formula, data, weights and a subset, as R's models take them, to what Python reads.

read_model <- function(formula, data, call, caller) {
  formula <- stats::as.formula(formula, caller)
  if (length(formula) != 3L) stop("The formula needs an outcome on its left.", call. = FALSE)
  if (!is.data.frame(data)) stop("data must be a data frame.", call. = FALSE)
  data <- as.data.frame(data)
  arguments <- c(sample_weight = "weights", counts = "counts", groups = "groups")
  per_row <- lapply(arguments, function(name) {
    read_per_row(call[[name]], name, data, caller)
  })
  rows <- eval(call$subset, data, caller)
  model <- do.call(split_outcome, look_outside(formula, data), quote = TRUE)
  data <- model$data
  if (!is.null(rows)) {
    rows <- read_subset(rows, data)
    data <- data[rows, , drop = FALSE]
    per_row <- lapply(per_row, function(values) {
      if (inherits(values, "AsIs")) values[rows] else values
    })
  }
  list(
    formula = formula_text(model$formula),
    data = data,
    per_row = lapply(Filter(Negate(is.null), per_row), function(values) {
      if (inherits(values, "AsIs")) array(unclass(values)) else values
    })
  )
}

# Names that are not columns are looked up where the formula was written: vectors and constants.
look_outside <- function(formula, data) {
  outside <- environment(formula)
  for (name in setdiff(all.vars(formula), c(names(data), "."))) {
    value <- get0(name, outside)
    if (!is.atomic(value) || is.null(value)) next
    if (NROW(value) == nrow(data)) {
      data[[name]] <- value
    } else if (length(value) == 1L) {
      formula <- do.call(substitute, list(formula, stats::setNames(list(as.vector(value)), name)))
    }
  }
  list(formula = formula, data = data)
}

# A column goes by name, so that Python leaves it out of the formula's dot; other values as I().
read_per_row <- function(expression, name, data, caller) {
  if (is.name(expression) && as.character(expression) %in% names(data)) {
    return(as.character(expression))
  }
  values <- eval(expression, data, caller)
  if (is.null(values) || (is.character(values) && length(values) == 1L)) return(values)
  if (length(values) != nrow(data)) {
    stop(name, " must have one value for each row of data.", call. = FALSE)
  }
  I(as.double(if (name == "groups") factor(values) else values))
}

read_subset <- function(subset, data) {
  if (is.logical(subset)) return(which(rep_len(subset, nrow(data))))
  rows <- stats::setNames(seq_len(nrow(data)), rownames(data))[subset]
  if (anyNA(rows)) stop("subset names rows that data does not have.", call. = FALSE)
  unname(rows)
}

is_surv <- function(column) inherits(column, "Surv")

# Turns an outcome y into Surv(y.time, y.status).
split_outcome <- function(formula, data) {
  name <- if (is.name(formula[[2L]])) as.character(formula[[2L]]) else ""
  column <- data[[name]]
  if (is_surv(column)) {
    if (attr(column, "type") != "right") {
      stop(
        "The column '", name, "' must be right-censored, with one kind of event. Write delayed ",
        "entry or competing risks in the formula, as Surv(entry, exit, cause).",
        call. = FALSE
      )
    }
    parts <- utils::tail(make.unique(c(names(data), paste0(name, c(".time", ".status")))), 2L)
    data[parts] <- list(unclass(column)[, 1L], unclass(column)[, 2L])
    formula[[2L]] <- as.call(lapply(c("Surv", parts), as.name))
  }
  data[vapply(data, is_surv, NA)] <- NULL
  list(formula = formula, data = data)
}
