# The usual methods. Each returns an ordinary vector, matrix or data frame.

print.survbag <- function(x, ...) {
  print(summary(x))
  invisible(x)
}

summary.survbag <- function(object, ...) {
  optional <- function(name) {
    if (reticulate::py_has_attr(python_model(object), name)) member(object, name)
  }
  parts <- list(
    call = object$call, text = member(object, "summary"),
    coefficients = optional("coef_"), cv_risk = optional("cv_risk_")
  )
  structure(parts, class = "summary.survbag")
}

print.summary.survbag <- function(x, ...) {
  # pec and do.call() put whole data frames into calls.
  if (!is.null(x$call)) cat("Call:", deparse(x$call, nlines = 5L), "", sep = "\n")
  cat(x$text, "\n", sep = "")
  invisible(x)
}

coef.survbag <- function(object, ...) member(object, "coef_", "coefficients")

residuals.survbag <- function(object, ...) member(object, "residuals_", "residuals")

# The default method would give NULL.
fitted.survbag <- function(object, ...) {
  stop("A fit keeps no patient's covariates: use predict(fit, data).", call. = FALSE)
}

# With its dot written out, as update() needs.
formula.survbag <- function(x, ...) {
  if (is.null(x$call)) stop("A loaded model has no call, and so no formula.", call. = FALSE)
  formula <- stats::as.formula(eval(x$call$formula, parent.frame()), globalenv())
  inputs <- lapply(member(x, "design_")$inputs, as.name)
  dot <- if (length(inputs)) Reduce(function(a, b) call("+", a, b), inputs) else 1
  formula[[3L]] <- do.call(substitute, list(formula[[3L]], list(. = dot)))
  formula
}

importance_table <- function(object, ...) {
  as.data.frame(member(object, "importance", "importance", options = list(...)))
}

PREDICTIONS <- c(
  risk = "predict", time = "predict_time", survival = "predict_survival",
  cumhaz = "predict_cumulative_hazard", median = "predict_median",
  rmean = "predict_restricted_mean", response = "predict_response",
  incidence = "predict_incidence", prob = "predict_proba", class = "predict"
)

prediction_types <- function(object) {
  switch(object$estimator,
    DSARegressor = c(response = "predict"),
    DSAClassifier = PREDICTIONS[c("prob", "class")],
    PREDICTIONS[setdiff(names(PREDICTIONS), c("prob", "class"))]
  )
}

predict.survbag <- function(object, newdata, type = NULL, ...) {
  if (missing(newdata) || !is.data.frame(newdata)) {
    stop("newdata must be a data frame: a fit keeps no patient's covariates.", call. = FALSE)
  }
  types <- prediction_types(object)
  type <- match.arg(type, names(types))
  if ("times" %in% ...names() && type %in% c("risk", "time", "median")) {
    stop("times needs type = \"survival\" or \"cumhaz\".", call. = FALSE)
  }
  what <- paste0("predictions of type \"", type, "\"")
  result <- member(object, types[[type]], what, model_columns(object, newdata), options = list(...))
  labels <- function(name) as.character(member(object, name))
  if (type == "class") result <- factor(as.character(result), labels("levels_"))
  if (type == "prob") {
    colnames(result) <- labels("classes_")
    result <- result[, labels("levels_"), drop = FALSE]
  }
  rows <- rownames(newdata)
  if (is.matrix(result)) rownames(result) <- rows else names(result) <- rows
  result
}

model_columns <- function(object, data) {
  inputs <- as.character(member(object, "design_")$inputs)
  python_frame(as.data.frame(data)[names(data) %in% inputs])
}

# pec and Score stop at an NA, and a resample's follow-up may end before the times that they score.
predictSurvProb.survbag <- function(object, newdata, times, ...) {
  extended(object, newdata, times, "survival")
}

extended <- function(object, newdata, times, type, ...) {
  last <- member(object, "last_time_", "survival curves")
  if (is.numeric(times) && any(times > last)) {
    warning("Curves were carried past the end of follow-up, at ", format(last), ".", call. = FALSE)
  }
  predict(object, newdata, type = type, times = times, extend = TRUE, ...)
}

predictRisk.survbag <- function(object, newdata, times, cause = NULL, ...) {
  # One minus event-free survival would be the risk of any cause.
  if (length(member(object, "design_")$causes)) {
    return(extended(object, newdata, times, "incidence", cause = cause))
  }
  if (object$estimator != "DSAClassifier") {
    return(1 - predictSurvProb.survbag(object, newdata, times))
  }
  probabilities <- predict(object, newdata, type = "prob")
  if (ncol(probabilities) != 2L) stop("A risk needs an outcome of two classes.", call. = FALSE)
  probabilities[, 2L]
}
