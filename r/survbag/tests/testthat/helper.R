# No test skips: without Python's survbag this package can do nothing, and the tests say so.
library(survival)
veteran <- survival::veteran
outcome <- Surv(time, status) ~ age + karno + celltype

small_dsa <- function(formula = outcome, data = veteran, ..., random_state = 1) {
  survival_dsa(formula, data, maxsize = 3, n_estimators = 5, random_state = random_state, ...)
}

plain_cox <- function(formula = outcome, data = veteran, ...) {
  ridge_cox(formula, data, penalty = 0, ...)
}

competing <- transform(veteran, cause = factor(status * trt, 0:2, c("censored", "one", "two")))

on_no_device <- function(plots) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plots
}
