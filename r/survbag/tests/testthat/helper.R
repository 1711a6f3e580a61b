# No test skips: without Python's survbag this package can do nothing, and the tests say so.
veteran <- survival::veteran
outcome <- Surv(time, status) ~ age + karno + celltype

small_dsa <- function(formula = outcome, data = veteran, ..., random_state = 1) {
  survival_dsa(formula, data, maxsize = 3, n_estimators = 5, random_state = random_state, ...)
}
