# Reference values for recalibration: coxph with an old model's linear predictor as an offset, or
# as its one covariate. Run from the repository's root: Rscript r/reference/recalibration.R
library(survival)

mgus <- na.omit(read.csv("vignettes/data/mgus2.csv", comment.char = "#"))
mgus$entry <- pmin(seq_len(nrow(mgus)) %% 4 * 10, mgus$time - 0.5)
mgus$w <- 1 + seq_len(nrow(mgus)) %% 3 / 2
mgus$dead <- mgus$outcome == "death"
mgus$progressed <- mgus$outcome == "progression"
old <- mgus[mgus$age < 72, ]
times <- c(12, 60, 120)

update <- function(left, extra = "", weighted = FALSE) {
  formula <- function(right) as.formula(paste(left, "~", right, extra))
  beta <- coef(coxph(formula("age + hgb + mspike"), old))
  new <- mgus[mgus$age >= 72, ]
  new$lp <- drop(as.matrix(new[names(beta)]) %*% beta)
  new$lp <- new$lp - mean(new$lp)
  new$weight <- if (weighted) new$w else 1
  lapply(list(baseline = "offset(lp)", slope = "lp"), function(right) {
    fit <- coxph(formula(right), new, weights = weight, model = TRUE)
    slope <- if (right == "lp") unname(coef(fit)) else 1
    # survfit cannot take new rows for an offset alone, so the slope is held at 1 instead.
    held <- coxph(formula("lp"), new, weights = weight, model = TRUE, init = slope, iter.max = 0)
    stopifnot(abs(tail(held$loglik, 1) - tail(fit$loglik, 1)) < 1e-6)
    hazard <- t(sapply(1:4, function(i) summary(survfit(held, new[i, ]), times)$cumhaz))
    list(slope = slope, se = if (right == "lp") sqrt(drop(vcov(fit))), hazard = hazard)
  })
}
values <- list(
  plain = update("Surv(time, dead)"),
  entry = update("Surv(entry, time, dead)"),
  strata = update("Surv(time, dead)", "+ strata(sex)"),
  weights = update("Surv(time, dead)", weighted = TRUE),
  progression = update("Surv(time, progressed)")
)
jsonlite::write_json(
  values, "tests/reference/recalibration.json",
  digits = 10, auto_unbox = TRUE, null = "null"
)
