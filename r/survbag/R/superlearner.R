# The uncensored D/S/A as a learner of the SuperLearner package.

SL.survbag <- function(Y, X, newX, family, obsWeights = NULL, id = NULL, ...) {
  kind <- match.arg(family$family, c("gaussian", "binomial"))
  data <- as.data.frame(X)
  outcome <- make.unique(c(names(data), "Y"))[ncol(data) + 1L]
  data[[outcome]] <- if (kind == "binomial") factor(Y, 0:1) else Y
  if (!anyDuplicated(id)) id <- NULL
  fitter <- if (kind == "binomial") dsa_classification else dsa_regression
  formula <- stats::reformulate(".", outcome)
  # By value, since a column of the data would otherwise take the place of a variable here.
  model <- do.call(fitter, list(formula, quote(data), ..., weights = obsWeights, groups = id))
  model$call <- NULL
  fit <- structure(list(object = model), class = "SL.survbag")
  list(pred = predict(fit, newX), fit = fit)
}

predict.SL.survbag <- function(object, newdata, ...) {
  predictions <- predict(object$object, as.data.frame(newdata))
  unname(if (is.matrix(predictions)) predictions[, "1"] else predictions)
}
