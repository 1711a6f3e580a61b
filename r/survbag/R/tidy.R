# broom's three methods.

tidy.survbag <- function(x, exponentiate = FALSE, conf.level = 0.95, ...) {
  causes <- live(x)$causes
  if (!x$estimator %in% c("Cox", "SurvivalDSA", "HazardDSA", "DSARegressor", "DSAClassifier")) {
    table <- importance_table(x)
    return(data.frame(term = rownames(table), table, row.names = NULL, check.names = FALSE))
  }
  if (!length(causes)) return(tidy_coefficients(x, NULL, exponentiate, conf.level))
  do.call(rbind, lapply(causes, function(cause) {
    data.frame(cause, tidy_coefficients(x, cause, exponentiate, conf.level))
  }))
}

tidy_coefficients <- function(object, cause, exponentiate, level) {
  coefficients <- as.matrix(coef(object, cause))
  table <- data.frame(term = rownames(coefficients), estimate = as.vector(coefficients))
  if (ncol(coefficients) > 1L) {
    table <- data.frame(y.level = rep(colnames(coefficients), each = nrow(coefficients)), table)
  }
  error <- if (object$estimator == "Cox") invoke(model_of(object, cause), "standard_error_")
  if (!is.null(error)) {
    ratios <- hazard_ratios(object, level = level, cause = cause)
    table <- data.frame(table,
      std.error = unname(error), statistic = table$estimate / unname(error), p.value = ratios$p,
      conf.low = log(ratios$lower), conf.high = log(ratios$upper)
    )
  }
  logs <- intersect(names(table), c("estimate", "conf.low", "conf.high"))
  if (exponentiate) table[logs] <- exp(table[logs])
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
