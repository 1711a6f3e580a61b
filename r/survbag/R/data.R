# From a formula, data, weights and a subset, as R's models take them, to what Python reads.

read_model <- function(formula, data, options, call, caller, na.action = NULL, as_is = FALSE) {
  check_named(options)
  formula <- stats::as.formula(formula, caller)
  if (length(formula) != 3L) stop("The formula needs an outcome on its left.", call. = FALSE)
  check_frame(data, "data")
  data <- as.data.frame(data)
  per_row <- read_per_row(call, data, caller)
  rows <- read_subset(eval(call$subset, data, caller), data)

  found <- new.env()
  model <- if (as_is) formula else translate(formula, data, found)
  options <- translate_options(options, data, found)
  data[names(found$columns)] <- found$columns
  unit <- if (!as_is) outcome_unit(formula[[2L]], data)
  if (!is.null(na.action)) {
    kept <- apply_na_action(na.action, model, if (is.null(rows)) data else data[rows, , drop = FALSE])
    omitted <- attr(kept, "na.action")
    if (length(omitted)) rows <- (if (is.null(rows)) seq_len(nrow(data)) else rows)[-omitted]
  }
  outcome <- intersect(deparse1(model[[2L]], backtick = FALSE), surv_names(data))
  if (length(outcome)) {
    parts <- lapply(names(surv_parts(data[[outcome]], outcome)), as.name)
    model[[2L]] <- as.call(c(quote(Surv), parts))
    data <- split_surv_columns(data, outcome)
  }
  data[surv_names(data)] <- NULL
  # A vector that only an option names is no candidate.
  if ("." %in% all.vars(model)) {
    for (name in intersect(setdiff(names(found$columns), all.vars(model)), names(data))) {
      model[[3L]] <- call("-", model[[3L]], as.name(name))
    }
  }
  if (!is.null(rows)) {
    if (is.atomic(options[["cv"]]) && length(options[["cv"]]) == nrow(data)) options$cv <- options$cv[rows]
    data <- data[rows, , drop = FALSE]
    per_row <- lapply(per_row, function(values) if (is.list(values)) list(values[[1L]][rows]) else values)
  }
  if (!is.null(options[["cv"]])) options$cv <- read_cv(options$cv, nrow(data))
  frame <- python_frame(data)
  list(
    text = formula_text(model), frame = frame, data = data, rows = rows, unit = unit,
    options = in_unit(options, unit), per_row = python_per_row(per_row, frame),
    na.action = if (!is.null(na.action)) omitted,
    # Its own environment might hold the patients, who would then be saved with the fit.
    formula = with_constants(formula, found$constants, globalenv())
  )
}

with_constants <- function(formula, constants, parent) {
  environment(formula) <- if (length(constants)) list2env(constants, parent = parent) else parent
  formula
}

check_named <- function(options) {
  if (sum(nzchar(names(options))) < length(options)) {
    stop("Arguments after formula and data must be named.", call. = FALSE)
  }
}

PER_ROW <- c(sample_weight = "weights", counts = "counts", groups = "groups", by = "by")

# A column goes by name, so that Python leaves it out of the formula's dot; other values in a list.
read_per_row <- function(call, data, caller) {
  Filter(Negate(is.null), lapply(PER_ROW, function(name) {
    expression <- call[[name]]
    if (is.name(expression) && as.character(expression) %in% names(data)) {
      return(as.character(expression))
    }
    values <- eval(expression, data, caller)
    if (is.null(values) || (is.character(values) && length(values) == 1L)) return(values)
    if (length(values) != nrow(data)) {
      stop(name, " must have one value for each row of data.", call. = FALSE)
    }
    list(values)
  }))
}

python_per_row <- function(per_row, frame) {
  lapply(per_row, function(values) {
    if (!is.list(values)) return(values)
    do.call(reticulate::py_call, c(list(python("tables")$beside, frame), plain_column(values[[1L]])))
  })
}

read_subset <- function(subset, data) {
  if (is.null(subset)) return(NULL)
  if (is.logical(subset)) return(which(rep_len(subset, nrow(data))))
  rows <- stats::setNames(seq_len(nrow(data)), rownames(data))[subset]
  if (anyNA(rows)) stop("subset names rows that data does not have.", call. = FALSE)
  unname(rows)
}

apply_na_action <- function(na.action, formula, data) {
  used <- all.vars(formula)
  if ("." %in% used) {
    # The dot less what is taken from it.
    terms <- stats::terms(formula, data = data, simplify = TRUE)
    used <- all.vars(stats::formula(terms))
  }
  data <- data[intersect(used, names(data))]
  data[] <- lapply(data, without_labels)
  match.fun(na.action)(data)
}

# Row numbers count from 1 in R, so they are checked here, where the message can do so too.
read_cv <- function(cv, n_rows) {
  if (is.atomic(cv) && length(cv) > 1L && anyNA(cv)) {
    stop("cv is missing in row ", which(is.na(cv))[1L], ".", call. = FALSE)
  }
  if (!is.list(cv)) return(cv)
  unname(Map(function(split, number) {
    refuse <- function(...) stop("Split ", number, " of cv ", ..., ".", call. = FALSE)
    if (!is.list(split) || length(split) != 2L) refuse("must be list(training, validation)")
    split <- lapply(unname(split), function(rows) {
      if (is.logical(rows) && length(rows) == n_rows) rows <- which(rows)
      if (!is.numeric(rows) || !all(rows %in% seq_len(n_rows))) {
        refuse("must give rows as numbers from 1 to ", n_rows)
      }
      rows
    })
    shared <- intersect(split[[1L]], split[[2L]])
    if (length(shared)) refuse("has row ", shared[1L], " in both training and validation")
    lapply(split, function(rows) array(rows - 1))
  }, cv, seq_along(cv)))
}
