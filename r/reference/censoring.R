# Censoring weights from plain R, with no survbag code. From the repository's root:
#   Rscript r/reference/censoring.R
library(survival)
library(polspline)
set.seed(2005)

cohort <- function(n, digits) {
  data <- data.frame(
    id = seq_len(n), age = round(rnorm(n, 60, 10)), marker = round(rnorm(n), 2),
    centre = sample(c("a", "b", "c"), n, TRUE)
  )
  death <- rexp(n, 0.3 * exp(0.5 * data$marker))
  exit <- rweibull(n, 1.5, 5 * exp(-(data$age - 60) / 20 - 0.4 * (data$centre == "b")))
  data$time <- round(pmin(death, exit), digits)
  data$status <- as.integer(death <= exit)
  data
}

# Whole-number times on which deaths come just before tied censorings.
ticks <- function(time, died, all_times = time) 2 * match(time, sort(unique(all_times))) - died

cox_weights <- function(data, covariates) {
  data$tick <- ticks(data$time, data$status)
  fit <- coxph(update(Surv(tick, 1 - status) ~ 1, covariates), data, ties = "breslow", model = TRUE)
  uncensored <- vapply(seq_len(nrow(data)), function(i) {
    summary(survfit(fit, data[i, ], se.fit = FALSE), times = data$tick[i], extend = TRUE)$surv
  }, 0)
  data$status / uncensored
}

hare_weights <- function(data, covariates, ...) {
  x <- scale(model.matrix(covariates, data)[, -1, drop = FALSE], scale = FALSE)
  fit <- hare(data$time, 1 - data$status, x, ...)
  uncensored <- 1 - phare(data$time, x, fit)
  # phare is NaN where the hazard underflows; integrate the hazard there.
  for (i in which(is.nan(uncensored))) {
    hazard <- function(t) hhare(t, x[rep(i, length(t)), ], fit)
    uncensored[i] <- exp(-integrate(hazard, 0, data$time[i], rel.tol = 1e-10)$value)
  }
  data$status / uncensored
}

weights_of <- function(data) {
  all <- ~ age + marker + centre
  list(
    data = data,
    km = rttright(Surv(time, status) ~ 1, data, renorm = FALSE),
    cox = cox_weights(data, all),
    cox_strata = cox_weights(data, ~ age + strata(centre)),
    cox_ridge = cox_weights(
      transform(data, a = standardise(age), m = standardise(marker)),
      ~ ridge(a, m, theta = 30, scale = FALSE)
    ),
    hare = hare_weights(data, all),
    hare_options = hare_weights(data, all, penalty = 2, maxdim = 6, prophaz = TRUE, linear = 1),
    hare_exclude = hare_weights(data, all, penalty = 2, exclude = rbind(c(0, 1), c(1, 2)))
  )
}

standardise <- function(x) (x - mean(x)) / sqrt(mean((x - mean(x))^2))

time_dependent <- function(data) {
  history <- do.call(rbind, lapply(seq_len(nrow(data)), function(i) {
    visits <- seq(0, data$time[i], by = 1.5)
    start <- visits[visits == 0 | visits < data$time[i]]
    data.frame(
      id = i, start = start, stop = c(start[-1], data$time[i]),
      cd4 = round(data$marker[i] + cumsum(rnorm(length(start))), 2)
    )
  }))
  long <- merge(history, data, "id")
  last <- long$stop == long$time
  long$to <- ticks(long$stop, last & long$status == 1, long$stop)
  long$from <- ifelse(long$start == 0, 0, ticks(long$start, 0, long$stop))
  long$censored <- last & long$status == 0
  weights <- function(model) {
    fit <- coxph(model, long, ties = "breslow", model = TRUE)
    data$status * exp(as.vector(rowsum(predict(fit, type = "expected"), long$id)))
  }
  list(
    history = history,
    cox = weights(Surv(from, to, censored) ~ cd4 + age),
    cox_strata = weights(Surv(from, to, censored) ~ cd4 + strata(centre))
  )
}

tied <- cohort(150, 0)
stopifnot(any(tied$time == 0 & tied$status == 0), any(tied$time == 0 & tied$status == 1))
zero <- cohort(150, 1)
zero$time[1:4] <- 0
zero$status[1:4] <- c(0, 1, 0, 1)
cases <- list(untied = cohort(150, 6), tied = tied, zero = zero)
reference <- lapply(cases, function(data) c(weights_of(data), list(varying = time_dependent(data))))
jsonlite::write_json(reference, "tests/reference/censoring.json", dataframe = "columns", digits = 12)
