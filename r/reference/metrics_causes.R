# Regenerates tests/reference/metrics_causes.json: R's scores under competing risks and late entry.
# Run from the repository's root: Rscript r/reference/metrics_causes.R
suppressPackageStartupMessages({
  library(survival)
  library(prodlim)
  library(riskRegression)
})
set.seed(2)
n <- 120
times <- c(2, 3, 4.5, 7)

# `apart` keeps censorings from sharing a time with events.
simulate <- function(digits, apart = 0) {
  x <- round(rnorm(n), 1)
  z <- rbinom(n, 1, 0.5)
  rates <- cbind(exp(0.8 * x) / 10, exp(-0.3 * x) / 14, 1 / 40)
  event <- round(1 + rexp(n, rowSums(rates)), digits)
  cause <- apply(rates, 1, function(rate) sample(3, 1, prob = rate))
  censor <- round(1 + rexp(n, exp(z + 0.4 * x) / 20), digits) + apart
  time <- pmin(event, censor)
  data.frame(
    time, cause = cause * (event <= censor), x, z, entry = floor(time * runif(n) * rbinom(n, 1, 0.6)),
    weight = sample(1:3, n, replace = TRUE), fold = rep(0:2, length.out = n)
  )
}
incidence <- function(data) 0.6 * (1 - exp(-outer(exp(data$x), times / 7)))
repeated <- function(data) data[rep(seq_len(n), data$weight), ]

score <- function(data, cause, formula = Hist(time, cause) ~ 1, ...) {
  result <- Score(
    list(model = incidence(data)), formula, data, times = times, cause = cause, null.model = FALSE, ...
  )
  list(
    brier = result$Brier$score$Brier, brier_se = result$Brier$score$se,
    auc = result$AUC$score$AUC, auc_se = result$AUC$score$se
  )
}

cindex <- function(data, cause, formula = Hist(time, cause) ~ 1, model = "marginal") {
  pec::cindex(
    list(model = incidence(data)[, 4, drop = FALSE]), formula, data, eval.times = 7,
    cause = cause, cens.model = model, verbose = FALSE
  )$AppCindex$model
}

# After a competing event a row stays at risk for ever, and never has the cause.
rank_by <- function(data, cause, formula, weights = rep(1, n)) {
  data$case <- data$cause %in% cause
  data$time[data$cause > 0 & !data$case] <- 1000
  environment(formula) <- environment()
  fit <- concordance(formula, data, weights = weights, reverse = TRUE)
  list(value = unname(fit$concordance), se = sqrt(drop(fit$var)))
}

slopes <- function(data, formula) {
  data$id <- seq_len(nrow(data))
  expanded <- finegray(formula, data, etype = "1", id = id)
  fits <- lapply(seq_along(times), function(k) {
    expanded$u <- log(-log(1 - pmax(incidence(expanded)[, k], 1e-4)))
    coxph(
      Surv(fgstart, fgstop, fgstatus & fgstop <= times[k]) ~ u, expanded,
      weights = fgwt, ties = "breslow", cluster = id
    )
  })
  list(value = unname(sapply(fits, coef)), se = sqrt(sapply(fits, vcov)))
}

aalen_johansen <- function(data, formula) {
  data$id <- seq_len(n)
  summary(survfit(formula, data, weights = weight, id = id), times = times)$pstate[, -1]
}

tied <- simulate(0)
apart <- simulate(0, apart = 0.25)
untied <- simulate(6)
by_entry <- Surv(entry, time, case) ~ x
late_slopes <- sapply(seq_along(times), function(k) {
  coef(coxph(
    Surv(entry, time, cause > 0 & time <= times[k]) ~ log(-log(1 - incidence(tied)[, k])),
    tied, weights = weight, ties = "breslow"
  ))
})

jsonlite::write_json(
  list(
    times = times,
    tied = list(
      data = as.list(tied),
      score = lapply(1:2, score, data = tied),
      score_weighted = lapply(1:2, score, data = repeated(tied), se.fit = FALSE),
      harrell = lapply(1:2, rank_by, data = tied, Surv(time, case) ~ x, tied$weight),
      harrell_late = rank_by(tied, 1:3, by_entry, tied$weight),
      harrell_late_cause = rank_by(tied, 1, by_entry, tied$weight),
      harrell_late_by_fold = rank_by(tied, 1:3, update(by_entry, ~ . + strata(fold))),
      observed = aalen_johansen(tied, Surv(time, factor(cause)) ~ 1),
      observed_late = aalen_johansen(tied, Surv(entry, time, factor(cause)) ~ 1),
      slope = slopes(tied, Surv(time, factor(cause)) ~ x + id),
      slope_late = unname(late_slopes)
    ),
    apart = list(
      data = as.list(apart),
      uno = sapply(1:2, cindex, data = apart),
      uno_weighted = sapply(1:2, cindex, data = repeated(apart))
    ),
    untied = list(
      data = as.list(untied),
      score = score(untied, 1),
      uno = sapply(1:2, cindex, data = untied),
      cox_score = score(untied, 1, Hist(time, cause) ~ x + z, cens.model = "cox", se.fit = FALSE)
    )
  ),
  "tests/reference/metrics_causes.json",
  digits = NA, auto_unbox = TRUE, null = "null"
)
