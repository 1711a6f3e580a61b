# Reference values for competing risks, delayed entry and (start, stop] rows, and the public data.
# Run from the repository's root: Rscript r/reference/outcomes.R
library(survival)
library(prodlim)
library(riskRegression)

keep <- function(data, name, credit) {
  path <- sprintf("vignettes/data/%s.csv", name)
  writeLines(paste("#", c(credit, sprintf("From `%s` in R's survival package (LGPL).", name))), path)
  suppressWarnings(
    write.table(data, path, TRUE, FALSE, ",", na = "", row.names = FALSE)
  )
}
mgus <- with(mgus2, data.frame(
  time = ifelse(pstat == 1, ptime, futime),
  outcome = ifelse(pstat == 1, "progression", ifelse(death == 1, "death", "alive")),
  age, sex, hgb, creat, mspike
))
keep(mgus, "mgus2", "Mayo Clinic data, courtesy of R. Kyle: Kyle et al. (2002), N Engl J Med 346:564.")
keep(myeloma[-1], "myeloma", "Mayo Clinic data: Kyle (1997), Long term survival in multiple myeloma.")
visits <- transform(pbcseq, age = round(age, 2))[
  c("id", "day", "futime", "status", "age", "edema", "bili", "albumin", "protime")
]
keep(visits, "pbcseq", "Mayo Clinic data: Murtaugh et al. (1994), Hepatology 20:126.")
keep(
  with(flchain, data.frame(age, sex, flc = kappa + lambda, futime, death)), "flchain",
  "Courtesy of A. Dispenzieri and T. Therneau: Dispenzieri et al. (2012), Mayo Clin Proc 87."
)

set.seed(1)
n <- 150
tied <- data.frame(
  age = round(rnorm(n), 2), marker = round(rnorm(n), 2), arm = sample(c("a", "b"), n, TRUE),
  weight = round(runif(n, 0.2, 3), 2), entry = rbinom(n, 6, 0.3) * rbinom(n, 1, 0.6)
)
tied$time <- tied$entry + ceiling(rexp(n, exp(0.4 * tied$age) / 10))
tied$cause <- sapply(tied$marker, function(m) sample(0:3, 1, prob = c(1, exp(m / 2), 1, 0.4)))
times <- c(0, 1, 2.5, 6, 12)
new <- tied[1:4, ]
control <- coxph.control(eps = 1e-11, toler.chol = 1e-13)

describe <- function(late, weighted, by_arm) {
  rows <- tied
  rows$entry <- rows$entry * late
  rows$weight <- rows$weight^weighted
  right <- c("age", "marker", if (by_arm) "strata(arm)")
  table <- function(left, ...) {
    lapply(new$arm, function(arm) {
      own <- rows[!by_arm | rows$arm == arm, ]
      fit <- survfit(reformulate("1", left), own, weights = weight, id = seq_len(nrow(own)), ...)
      summary(fit, times[times >= max(0, ...)], extend = TRUE)
    })
  }
  states <- quote(Surv(entry, time, factor(cause)))
  fits <- lapply(1:3, function(k) {
    formula <- reformulate(right, bquote(Surv(entry, time, cause == .(k))))
    coxph(formula, rows, weights = weight, robust = weighted, id = seq_len(n), control = control, model = TRUE)
  })
  curves <- function(fit, grid) {
    t(sapply(1:4, function(i) summary(survfit(fit, new[i, ], se.fit = FALSE), grid, extend = TRUE)$cumhaz))
  }
  result <- list(
    late = late, weighted = weighted, by_arm = by_arm,
    kaplan_meier = lapply(table(quote(Surv(entry, time, cause > 0))), `[[`, "surv"),
    aalen_johansen = lapply(table(states), `[[`, "pstate"),
    given_2.2 = lapply(table(states, start.time = 2.2), `[[`, "pstate"),
    coef = lapply(fits, function(fit) unname(coef(fit))),
    se = lapply(fits, function(fit) unname(sqrt(diag(vcov(fit))))),
    hazards = lapply(fits, curves, 1:12)
  )
  if (!weighted) {  # which CSC cannot do
    left <- if (late) quote(Hist(time, cause, entry = entry)) else quote(Hist(time, cause))
    csc <- CSC(reformulate(right, left), data = rows, control = control)
    result$csc_coef <- lapply(unname(coef(csc)), unname)
    result$csc <- tryCatch(
      lapply(1:3, function(k) predict(csc, new, times, cause = k)$absRisk),
      error = function(e) message("CSC, late = ", late, ": ", conditionMessage(e))
    )
  }
  result
}
cases <- expand.grid(late = c(FALSE, TRUE), weighted = c(FALSE, TRUE), by_arm = c(FALSE, TRUE))

mgus$code <- match(mgus$outcome, c("alive", "death", "progression")) - 1
csc <- CSC(Hist(time, code) ~ age + sex, data = mgus, control = control)
months <- c(12, 60, 240)

last <- !duplicated(visits$id, fromLast = TRUE)
visits$stop <- ifelse(last, visits$futime, c(visits$day[-1], NA))
visits$died <- last & visits$status == 2
episodes <- coxph(Surv(day, stop, died) ~ age + log(bili) + albumin + cluster(id), visits, control = control)

jsonlite::write_json(
  list(
    tied = tied, times = times, cases = do.call(Map, c(describe, cases)),
    mgus2 = list(
      times = months, csc = lapply(1:2, function(k) predict(csc, mgus[1:5, ], months, cause = k)$absRisk)
    ),
    pbcseq = list(coef = unname(coef(episodes)), se = unname(sqrt(diag(vcov(episodes)))))
  ),
  "tests/reference/outcomes.json",
  digits = 12, auto_unbox = TRUE, dataframe = "columns"
)
