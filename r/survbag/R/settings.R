# The arguments of a Python object that is made only when it is used: a censoring model, a prior,
# or a model that is yet to be fitted.

settings <- function(constructor, options) {
  check_named(options)
  structure(options, constructor = constructor, class = "survbag_settings")
}

construct <- function(settings) {
  options <- stats::setNames(lapply(settings, identity), names(settings))
  invoke(NULL, attr(settings, "constructor"), options = options, form = "python")
}

print.survbag_settings <- function(x, ...) {
  cat("Settings of ", attr(x, "constructor"), ", not yet fitted to data\n", sep = "")
  if (length(x)) utils::str(unclass(x), max.level = 1L, no.list = TRUE, give.attr = FALSE)
  invisible(x)
}

km_censoring <- function(...) settings("KaplanMeierCensoring", list(...))

adaptive_censoring <- function(formula = NULL) settings("AdaptiveCensoring", list(formula = formula))

cox_censoring <- function(formula = NULL, ...) settings("CoxCensoring", list(formula = formula, ...))

hare_censoring <- function(formula = NULL, ...) {
  settings("HareCensoring", list(formula = formula, ...))
}

custom_censoring <- function(model, formula = NULL, ...) {
  settings("CustomCensoring", list(model = model, formula = formula, ...))
}

survival_prior <- function(...) settings("Prior", list(...))
