# Leaf hazards, exponential regression and a monotone spline from plain R. From the repository's root:
#   Rscript r/reference/trees.R
library(survival)
set.seed(2023)

n <- 80
data <- data.frame(arm = rep(0:1, n / 2), x = round(rnorm(n), 2), weight = round(runif(n, 0.2, 3), 2))
data$time <- ceiling(10 * rexp(n, exp(data$arm + 0.5 * data$x)))
data$status <- rbinom(n, 1, 0.75)

times <- 0:max(data$time)
nelson_aalen <- function(rows) {
  fit <- survfit(Surv(time, status) ~ 1, rows, weights = weight, ctype = 1)
  stepfun(fit$time, c(0, fit$cumhaz))(times)
}
exponential <- survreg(Surv(time, status) ~ arm + x, data, weights = weight, dist = "exponential")

knots <- c(0, sort(sample(99, 8)), 100)
heights <- c(0, sort(runif(8)), 1)

late <- transform(data, entry = floor(time * runif(n) * rbinom(n, 1, 0.6)))
late_hazard <- function(rows) {
  fit <- survfit(Surv(entry, time, status) ~ 1, rows, ctype = 1)
  stepfun(fit$time, c(0, fit$cumhaz))(times)
}
null <- coxph(Surv(entry, time, status) ~ 1, late, ties = "breslow")

jsonlite::write_json(
  list(
    late = list(
      entry = late$entry, hazard_by_arm = unname(lapply(split(late, late$arm), late_hazard)),
      residuals = unname(residuals(null, "martingale"))
    ),
    data = data, times = times,
    hazard_by_arm = unname(lapply(split(data, data$arm), nelson_aalen)),
    exponential = unname(-coef(exponential)[-1]),
    spline = list(x = knots, y = heights, values = splinefun(knots, heights, method = "hyman")(0:100))
  ),
  "tests/reference/trees.json",
  digits = NA, dataframe = "columns"
)
