# Scoring models: refitted in folds, as they are on a new cohort, or refitted on bootstraps.

compare_models <- function(models, formula, data, ..., weights, counts, groups, by, subset) {
  call <- match.call()
  input <- read_scoring(models, formula, data, seeded(list(...)), call, parent.frame())
  caller <- parent.frame()
  entrants <- Map(function(model, own) {
    if (inherits(model, "survbag")) return(python_model(model))
    if (inherits(model, "survbag_settings")) {
      return(if (is.null(own)) construct(model) else list(construct(model), own))
    }
    if (is.numeric(model) || is.data.frame(model) || is.null(stats::getCall(model))) {
      stop("A model without a call cannot be refitted. Score it with validate_fits().", call. = FALSE)
    }
    if ("test" %in% ...names()) stop("For a test set, use validate_fits().", call. = FALSE)
    reticulate::py_call(python("foreign")$RModel, refitter(model, input$cohort, caller), input$options[["cause"]])
  }, input$models, input$own)
  score("compare", entrants, input, call)
}

validate_fits <- function(models, formula, data, ..., weights, counts, groups, by, subset) {
  call <- match.call()
  input <- read_scoring(models, formula, data, list(...), call, parent.frame())
  outcome <- paste(input$outcome, "~ 1")
  entrants <- lapply(input$models, function(model) {
    if (inherits(model, "survbag")) return(python_model(model))
    if (inherits(model, "survbag_settings")) return(construct(model))
    if (is_risks(model)) return(risk_table(model, input))
    invoke(python("foreign"), "already_fitted", risk_function(model, input$cohort), outcome,
      input$frame, input$options[["cause"]],
      form = "python"
    )
  })
  score("validate", entrants, input, call)
}

is_risks <- function(model) {
  is.numeric(model) || is.data.frame(model) ||
    (is.list(model) && !is.object(model) && all(vapply(model, is_risks, NA)))
}

# Columns that are named by times keep those names.
risk_table <- function(risks, input) {
  if (is.list(risks) && !is.data.frame(risks)) return(lapply(risks, risk_table, input))
  risks <- as.matrix(risks)
  if (!is.null(input$rows) && nrow(risks) == input$n_given) risks <- risks[input$rows, , drop = FALSE]
  times <- suppressWarnings(as.numeric(colnames(risks)))
  if (!length(times) || anyNA(times)) return(unname(risks))
  invoke(python("tables")$pd, "DataFrame", unname(risks), NULL, array(times), form = "python")
}

# What Python calls to have another package's model predict.
risk_function <- function(model, data) {
  if (!requireNamespace("riskRegression", quietly = TRUE)) {
    stop('Other packages\' models need install.packages("riskRegression").', call. = FALSE)
  }
  force(model)
  # riskRegression overflows the stack on a Surv column.
  data <- split_surv_columns(data)
  function(rows, times, cause) {
    arguments <- list(quote(model), quote(data[rows, , drop = FALSE]), times = as.vector(times))
    risks <- as.matrix(do.call(riskRegression::predictRisk, c(arguments, cause = cause)))
    if (anyNA(risks)) {
      stop(
        "predictRisk() gave missing values. Drop the rows with missing covariates, or choose ",
        "times within the model's follow-up.",
        call. = FALSE
      )
    }
    risks
  }
}

refitter <- function(model, data, caller) {
  call <- stats::getCall(model)
  call$data <- quote(.training)
  if (inherits(model, "coxph") && !inherits(model, "cph")) {
    call[[1L]] <- quote(survival::coxph)
    call$formula <- stats::formula(model)
    call$x <- TRUE
  }
  function(rows, seed) {
    training <- list2env(list(.training = data[rows, , drop = FALSE]), parent = caller)
    if (inherits(call$formula, "formula")) {
      # survival looks for the data again where the formula was written.
      environment(call$formula) <- list2env(as.list(training), parent = environment(call$formula))
    }
    risk_function(with_seed(seed, eval(call, training)), data)
  }
}

# Reads the arguments of both calls. The formula may be left out if a model knows its outcome.
read_scoring <- function(models, formula, data, options, call, caller) {
  if (missing(data) && !missing(formula) && is.data.frame(formula)) {
    data <- formula
    formula <- NULL
  }
  check_frame(data, "data")
  if (is.object(models) || !is.list(models)) {
    models <- stats::setNames(list(models), if (is.name(call$models)) deparse1(call$models) else "model")
  }
  if (!length(models) || sum(nzchar(unique(names(models)))) < length(models)) {
    stop("Give each model its own name, as in list(cox = fit, trees = other).", call. = FALSE)
  }
  is_settings <- vapply(models, inherits, NA, "survbag_settings")
  fits <- Filter(function(model) inherits(model, "survbag"), models)
  own <- lapply(models, function(model) if (inherits(model, "survbag_settings")) attr(model, "formula"))
  # As options, their outside names are looked up too.
  options <- c(options, list(.own = own, .settings = models[is_settings]))
  cohort <- as.data.frame(data)
  if (!missing(formula) && !is.null(formula)) {
    input <- read_model(formula, data, options, call, caller)
  } else if (length(fits)) {
    options <- in_unit(options, fits[[1L]]$unit)
    outcome <- stats::reformulate("1", fitted_outcome(fits[[1L]]))
    input <- read_model(outcome, split_surv_columns(cohort), options, call, caller, as_is = TRUE)
    input$unit <- fits[[1L]]$unit
  } else {
    input <- read_model(first_formula(models, own, data), data, options, call, caller)
  }
  outcome <- str2lang(input$text)[[2L]]
  models[is_settings] <- input$options$.settings
  own <- lapply(input$options$.own, function(formula) {
    if (is.null(formula)) return(NULL)
    left <- if (length(formula) == 3L && is.call(formula[[2L]])) formula[[2L]] else outcome
    formula_text(call("~", left, formula[[length(formula)]]))
  })
  input$options[c(".own", ".settings")] <- NULL
  c(input, list(
    models = models, own = own, outcome = formula_text(outcome), n_given = nrow(data),
    cohort = if (is.null(input$rows)) cohort else cohort[input$rows, , drop = FALSE]
  ))
}

fitted_outcome <- function(object) {
  outcome <- member(object, "design_")$response
  if (is.null(outcome)) stop("The model was fitted without a formula, so give one.", call. = FALSE)
  str2lang(outcome)
}

# The outcome of the first model that tells it, with that model's columns for the censoring model.
first_formula <- function(models, own, data) {
  for (name in names(models)) {
    formula <- own[[name]]
    if (length(formula) == 3L) return(formula)
    if (inherits(models[[name]], c("coxph", "survreg"))) {
      formula <- stats::formula(models[[name]])
      formula[[3L]] <- added(lapply(intersect(all.vars(formula[[3L]]), names(data)), as.name))
      return(formula)
    }
  }
  stop("Give a formula for the outcome, as in Surv(time, status) ~ age, and then the data.", call. = FALSE)
}

score <- function(name, entrants, input, call) {
  result <- invoke(NULL, name, entrants, input$text, input$frame,
    options = c(input$options, input$per_row), form = "python"
  )
  tables <- c("scores", "differences", "predictions", if (!is.null(input$per_row$by)) "subgroups")
  result <- new_result("survbag_comparison", result, tables, call, input$unit)
  result$predictions$row <- rownames(input$data)[result$predictions$row + 1]
  result$times <- invoke(result$python, "times")
  result
}

instability <- function(model, formula, data, time, ..., newdata = NULL, weights, counts, groups,
                        subset) {
  if (!inherits(model, c("survbag", "survbag_settings"))) {
    stop("model must be a fit of survbag, or its settings, such as ridge_cox().", call. = FALSE)
  }
  call <- match.call()
  is_fit <- inherits(model, "survbag")
  if (missing(data) && !missing(formula) && is.data.frame(formula)) {
    data <- formula
    formula <- NULL
  }
  if (missing(formula) || is.null(formula)) {
    formula <- if (is_fit) stats::formula(model) else attr(model, "formula")
    if (is.null(formula)) stop("Give a formula, and then the data.", call. = FALSE)
    # The whole procedure includes its rows, weights and subjects.
    for (name in setdiff(c("weights", "counts", "groups", "subset"), names(call))) {
      if (is_fit && !is.null(model$call[[name]])) call[[name]] <- model$call[[name]]
    }
  }
  if (!is_fit && identical(formula, attr(model, "formula"))) attr(model, "formula") <- NULL
  options <- seeded(list(time = time, new = newdata, .model = model, ...))
  na.action <- if (is_fit) eval(model$call$na.action, parent.frame())
  input <- read_model(formula, data, options, call, parent.frame(), na.action)
  estimator <- to_python(input$options$.model)
  input$options$.model <- NULL
  result <- invoke(NULL, "instability", estimator, input$text, input$frame,
    options = c(input$options, input$per_row), form = "python"
  )
  result <- new_result("survbag_instability", result, NULL, call, input$unit)
  result$rows <- rownames(input$data)
  result$new_rows <- rownames(newdata)
  result$predictions <- instability_table(result, "intervals")
  if (!is.null(newdata)) result$new_predictions <- instability_table(result, "intervals", new = TRUE)
  # (start, stop] rows have no scores.
  result$scores <- tryCatch(invoke(result$python, "scores", form = "table"), error = function(e) NULL)
  result
}

recalibrate <- function(object, newdata, slope = FALSE, weights, counts, groups) {
  new_survbag(on_cohort(object, "recalibrate", newdata, match.call(), parent.frame(), "python", slope = slope),
    NULL,
    unit = object$unit
  )
}

proportional_hazards_test <- function(object, data, weights, counts, groups, cause = NULL) {
  call <- match.call()
  for (name in setdiff(c("weights", "counts", "groups"), names(call))) {
    if (!is.null(object$call[[name]])) call[[name]] <- object$call[[name]]
  }
  as.data.frame(on_cohort(object, "proportional_hazards_test", data, call, parent.frame(), "plain",
    model = model_of(object, cause)
  ))
}

# Calls a method that takes rows with their outcome and weights.
on_cohort <- function(object, name, data, call, caller, form, ..., model = python_model(object)) {
  frame <- new_rows(data)
  per_row <- python_per_row(read_per_row(call, data, caller), frame)
  member(object, name, chartr("_", " ", name), frame,
    options = c(list(...), per_row), form = form, model = model
  )
}
