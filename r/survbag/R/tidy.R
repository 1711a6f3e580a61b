# broom's three methods.

tidy.survbag <- function(x, exponentiate = FALSE, ...) {
  causes <- live(x)$causes
  if (!x$estimator %in% c("Cox", "SurvivalDSA", "HazardDSA", "DSARegressor", "DSAClassifier")) {
    table <- importance_table(x)
    return(data.frame(term = rownames(table), table, row.names = NULL, check.names = FALSE))
  }
  if (!length(causes)) return(tidy_coefficients(x, NULL, exponentiate))
  do.call(rbind, lapply(causes, function(cause) {
    data.frame(cause, tidy_coefficients(x, cause, exponentiate))
  }))
}

tidy_coefficients <- function(object, cause, exponentiate) {
  coefficients <- as.matrix(coef(object, cause))
  table <- data.frame(term = rownames(coefficients), estimate = as.vector(coefficients))
  if (ncol(coefficients) > 1L) {
    table <- data.frame(y.level = rep(colnames(coefficients), each = nrow(coefficients)), table)
  }
  if (exponentiate) table$estimate <- exp(table$estimate)
  table
}

glance.survbag <- function(x, ...) {
  facts <- live(x)$facts
  count <- function(name) if (is.null(facts[[name]])) NA_integer_ else as.integer(facts[[name]])
  data.frame(
    model = x$estimator, nobs = nobs(x), nevent = count("Events"), nvar = count("Variables")
  )
}

augment.survbag <- function(x, data, newdata = data, type.predict = NULL, ...) {
  if (missing(data) && missing(newdata)) check_frame(name = "newdata")
  fitted <- predict(x, newdata, type = type.predict, ...)
  if (is.data.frame(fitted)) stop("Bands have several rows for each row: use predict().", call. = FALSE)
  if (!is.matrix(fitted)) return(replace(newdata, ".fitted", list(unname(fitted))))
  replace(newdata, paste0(".fitted_", colnames(fitted)), as.data.frame(fitted))
}
