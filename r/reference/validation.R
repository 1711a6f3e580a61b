# Regenerates tests/reference/validation.json: R's scores of fixed models on a new cohort.
# Run from the repository's root: Rscript r/reference/validation.R
suppressPackageStartupMessages({
  library(survival)
  library(prodlim)
  library(riskRegression)
})
set.seed(3)
times <- c(3, 6)

simulate <- function(n) {
  x <- round(rnorm(n), 3)
  z <- round(rnorm(n), 3)
  ends <- cbind(rexp(n, 1 / 15), rexp(n, exp(0.8 * x + 0.5 * z) / 10), rexp(n, exp(-0.3 * x) / 14))
  cause <- apply(ends, 1, which.min) - 1
  data.frame(time = round(apply(ends, 1, min), 6), cause, died = 1 * (cause > 0), x, z)
}
train <- simulate(100)
cohort <- simulate(201)

# A three-knot spline of the log hazard, in Fine and Gray's model; with one cause it is Cox's.
errors <- function(risk, cause) {
  data <- data.frame(time = cohort$time, cause = factor(cause, 0:2), u = log(-log(1 - risk)))
  basis <- Hmisc::rcspline.eval(data$u, quantile(data$u, c(0.1, 0.5, 0.9)), inclx = TRUE)
  data$v <- basis[, 2]
  expanded <- finegray(Surv(time, cause) ~ u + v, data, etype = "1")
  fit <- coxph(
    Surv(fgstart, fgstop, fgstatus * (fgstop <= 6)) ~ u + v, expanded, weights = fgwt, ties = "breslow"
  )
  gap <- abs(1 - drop(summary(survfit(fit, data), times = 6)$surv) - risk)
  unname(c(mean(gap), quantile(gap, c(0.5, 0.9))))
}

score <- function(models, formula, cause) {
  risks <- lapply(models, function(model) round(predictRisk(model, cohort, times, cause = 1), 8))
  result <- Score(risks, formula, cohort, times = times, cause = 1, summary = "ipa")
  list(
    risks = risks, auc = result$AUC$score, brier = result$Brier$score,
    auc_contrasts = result$AUC$contrasts, brier_contrasts = result$Brier$contrasts,
    errors = errors(risks$both[, 2], cause)
  )
}

jsonlite::write_json(
  list(
    cohort = cohort,
    plain = score(
      list(x = coxph(Surv(time, died) ~ x, train, x = TRUE),
           both = coxph(Surv(time, died) ~ x + z, train, x = TRUE)),
      Hist(time, died) ~ 1, cohort$died
    ),
    causes = score(
      list(x = CSC(Hist(time, cause) ~ x, train), both = CSC(Hist(time, cause) ~ x + z, train)),
      Hist(time, cause) ~ 1, cohort$cause
    )
  ),
  "tests/reference/validation.json",
  digits = NA, dataframe = "columns"
)
