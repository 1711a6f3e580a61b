# Predictions, for users and for the packages that score them.

PREDICTIONS <- c(
  risk = "predict", time = "predict_time", survival = "predict_survival",
  cumhaz = "predict_cumulative_hazard", median = "predict_median",
  rmean = "predict_restricted_mean", response = "predict_response",
  incidence = "predict_incidence", lp = NA, band = NA
)

prediction_types <- function(object) {
  switch(object$estimator,
    DSARegressor = c(response = "predict"),
    DSAClassifier = c(prob = "predict_proba", class = "predict"),
    PREDICTIONS
  )
}

predict.survbag <- function(object, newdata, type = NULL, ...) {
  columns <- model_columns(object, newdata)
  types <- prediction_types(object)
  type <- match.arg(type, names(types))
  if ("times" %in% ...names() && type %in% c("risk", "time", "median", "lp")) {
    stop("times needs type = \"survival\", \"incidence\" or \"cumhaz\".", call. = FALSE)
  }
  if (type == "band") return(predict_band(object, columns, rownames(newdata), ...))
  what <- paste0("predictions of type \"", type, "\"")
  result <- if (type == "lp") {
    linear_predictor(object, columns, what, ...)
  } else {
    member(object, types[[type]], what, columns, options = list(...))
  }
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

linear_predictor <- function(object, columns, what, cause = NULL) {
  if (!object$estimator %in% c("Cox", "HazardDSA")) {
    stop(object$estimator, " has no ", what, ": use type = \"risk\".", call. = FALSE)
  }
  model <- model_of(object, cause)
  if (object$estimator == "HazardDSA") return(invoke(model, "predict", columns))
  invoke(python("models"), "linear_predictor", model, columns)
}

predict_band <- function(object, columns, rows, ..., cause = NULL) {
  band <- member(object, "predict_survival_band", "bands; see instability()", columns,
    options = list(...), form = "table", model = model_of(object, cause)
  )
  data.frame(row = rep(rows, each = nrow(band) / length(rows)), band)
}

# pec and Score stop at an NA, and a resample's follow-up may end before the times that they score.
predictSurvProb.survbag <- function(object, newdata, times, ...) {
  extended(object, newdata, times, "survival")
}

predictEventProb.survbag <- function(object, newdata, times, cause = NULL, ...) {
  extended(object, newdata, times, "incidence", cause = cause)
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
  if (length(live(object)$causes)) return(predictEventProb.survbag(object, newdata, times, cause))
  if (object$estimator != "DSAClassifier") {
    return(1 - predictSurvProb.survbag(object, newdata, times))
  }
  probabilities <- predict(object, newdata, type = "prob")
  if (ncol(probabilities) != 2L) stop("A risk needs an outcome of two classes.", call. = FALSE)
  probabilities[, 2L]
}

# A fit keeps no patients, so the numbers at risk are not known.
survfit.survbag <- function(formula, newdata, ...) {
  survival <- t(predict(formula, newdata, type = "survival", ...))
  time <- as.numeric(rownames(survival))
  last <- member(formula, "last_time_")
  if (!"times" %in% ...names()) {
    time <- unique(c(member(formula, "times_"), last))
    survival <- survival[pmin(seq_along(time), nrow(survival)), , drop = FALSE]
  }
  survival <- survival[order(time), , drop = FALSE]
  rownames(survival) <- NULL
  unknown <- rep(NA_real_, length(time))
  structure(class = c("survbag_survfit", "survfitcox", "survfit"), list(
    n = nobs(formula), time = sort(time), n.risk = unknown, n.event = unknown, n.censor = unknown,
    surv = drop_row(survival), cumhaz = -log(drop_row(survival)), call = match.call()
  ))
}

drop_row <- function(curves) if (ncol(curves) == 1L) curves[, 1L] else curves

# survival's own method would look for the times with events.
summary.survbag_survfit <- function(object, times = object$time, ...) NextMethod(times = times)

print.survbag_survfit <- function(x, ...) {
  cat("Predicted survival curves, up to time ", format(max(x$time)), "\n", sep = "")
  print(data.frame(median = drop(stats::quantile(x, 0.5))), ...)
  invisible(x)
}

concordance.survbag <- function(object, ..., newdata, cause = NULL) {
  if (missing(newdata) && ...length() && is.data.frame(..1)) {
    stop("Name the data, as in concordance(fit, newdata = data).", call. = FALSE)
  }
  risk <- predict(object, newdata, type = "risk", cause = cause)
  y <- invoke(python("models"), "outcome", python_model(object), new_rows(newdata),
    options = list(cause = cause), form = "table"
  )
  result <- survival::concordancefit(do.call(survival::Surv, unname(y)), risk, reverse = TRUE, ...)
  structure(c(result, list(call = match.call())), class = "concordance")
}
