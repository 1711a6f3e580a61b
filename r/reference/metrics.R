# Regenerates tests/reference/metrics.json: R's scores of fixed predictions on tied data.
# Run from the repository's root: Rscript r/reference/metrics.R
suppressPackageStartupMessages({
  library(survival)
  library(prodlim)
  library(riskRegression)
})
set.seed(1)
n <- 120
times <- c(2, 3, 4.5, 7)

simulate <- function(digits) {
  x <- round(rnorm(n), 1)
  z <- rbinom(n, 1, 0.5)
  death <- round(0.5 + rexp(n, exp(0.8 * x) / 6), digits)
  censor <- round(0.5 + rexp(n, exp(z + 0.4 * x) / 16), digits)
  data.frame(
    time = pmin(death, censor), status = as.integer(death <= censor), x, z,
    weight = sample(1:3, n, replace = TRUE), fold = rep(0:2, length.out = n)
  )
}
predict_survival <- function(data) exp(-outer(exp(data$x), times / 7))

score <- function(data, formula, ...) {
  risk <- 1 - predict_survival(data)
  result <- Score(list(model = risk), formula, data, times = times, null.model = FALSE, ...)
  list(
    brier = result$Brier$score$Brier, brier_se = result$Brier$score$se,
    auc = result$AUC$score$AUC, auc_se = result$AUC$score$se
  )
}

rank_by <- function(data, formula = Surv(time, status) ~ x, ...) {
  fit <- concordance(formula, data, reverse = TRUE, ...)
  list(value = unname(fit$concordance), se = sqrt(drop(fit$var)))
}

slopes <- function(data, weights, stratum) {
  survival <- pmin(pmax(predict_survival(data), 1e-4), 1 - 1e-4)
  fits <- lapply(seq_along(times), function(k) {
    coxph(
      Surv(pmin(time, times[k]), status & time <= times[k]) ~
        log(-log(survival[, k])) + strata(stratum),
      data, weights = weights, ties = "breslow", robust = TRUE
    )
  })
  list(value = unname(sapply(fits, coef)), se = sqrt(sapply(fits, vcov)))
}

tied <- simulate(0)
curves <- pec::pec(
  list(model = cbind(1, predict_survival(tied))), Surv(time, status) ~ 1, tied,
  times = times, start = 0, exact = FALSE, cens.model = "marginal", reference = FALSE
)
weighted <- concordance(Surv(time, status) ~ x, tied, weights = weight, reverse = TRUE)
observed <- 1 - summary(survfit(Surv(time, status) ~ 1, tied), times = times)$surv

untied <- simulate(6)
cox_uno <- pec::cindex(
  list(model = predict_survival(untied)[, 4, drop = FALSE]), Surv(time, status) ~ x + z, untied,
  eval.times = 7, cens.model = "cox", verbose = FALSE
)

jsonlite::write_json(
  list(
    times = times,
    tied = list(
      data = as.list(tied),
      harrell = rank_by(tied),
      harrell_weighted = list(value = weighted$concordance, se = sqrt(drop(weighted$var))),
      harrell_by_fold = rank_by(tied, Surv(time, status) ~ x + strata(fold)),
      uno = rank_by(tied, timewt = "n/G2"),
      uno_to_7 = rank_by(tied, timewt = "n/G2", ymax = 7),
      score = score(tied, Hist(time, status) ~ 1),
      pec_brier = curves$AppErr$model[-1],
      pec_integrated = as.numeric(pec::crps(curves, times = 7, start = 2)),
      observed_expected = observed / colMeans(1 - predict_survival(tied)),
      slope = slopes(tied, rep(1, n), rep(0, n)),
      slope_weighted_by_fold = slopes(tied, tied$weight, tied$fold)
    ),
    untied = list(
      data = as.list(untied),
      score = score(untied, Hist(time, status) ~ 1),
      cox_score = score(untied, Hist(time, status) ~ x + z, cens.model = "cox", se.fit = FALSE),
      cox_uno_to_7 = cox_uno$AppCindex$model
    )
  ),
  "tests/reference/metrics.json",
  digits = NA, auto_unbox = TRUE, null = "null"
)
