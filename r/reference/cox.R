# Reference values for Cox regression and Kaplan-Meier curves on tied data.
# Run from the repository's root: Rscript r/reference/cox.R
library(survival)

data <- veteran[c("time", "status", "karno", "age", "celltype", "prior")]
data$time <- floor(data$time / 30)  # months: many ties, and zero times
data$celltype <- factor(as.character(data$celltype))
set.seed(1)
data$fraction <- round(runif(nrow(data), 0.2, 3), 2)
data$count <- sample(0:3, nrow(data), replace = TRUE)
repeated <- rep(seq_len(nrow(data)), data$count)
times <- c(0, 1, 2.5, 6, 40)
control <- coxph.control(eps = 1e-11, toler.chol = 1e-13)
model <- Surv(time, status) ~ karno + age + celltype + prior

describe <- function(rows, weight) {
  rows$weight <- weight
  fit <- coxph(model, rows, weights = weight, robust = FALSE, control = control, model = TRUE)
  curves <- summary(survfit(fit, data[1:5, ]), times, extend = TRUE)$surv
  km <- survfit(Surv(time, status) ~ 1, rows, weights = weight)
  single <- function(column) {
    one <- coxph(
      Surv(time, status) ~ rows[[column]], rows,
      weights = weight, robust = FALSE, control = control
    )
    unname(coef(summary(one))[1, c("coef", "se(coef)", "Pr(>|z|)")])
  }
  list(
    coef = as.list(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), survival = t(curves),
    kaplan_meier = summary(km, times, extend = TRUE)$surv,
    single = sapply(c("karno", "age", "prior"), single, simplify = FALSE)
  )
}

ridge_fit <- coxph(
  Surv(time, status) ~ ridge(scale(karno), scale(age), theta = 25, scale = FALSE), data,
  control = control
)

data$id <- sample(40, nrow(data), replace = TRUE)
data$known <- round(rnorm(nrow(data), 1, 0.5), 2)
robust <- function(formula, weight, data) {
  environment(formula) <- environment()
  fit <- coxph(formula, data, weights = weight, robust = TRUE, control = control)
  list(coef = as.list(coef(fit)), se = unname(sqrt(diag(vcov(fit)))))
}
sandwiches <- function(right, rows = data, weight = rep(1, nrow(rows))) {
  one <- function(column) unlist(robust(reformulate(c(column, right), model[[2]]), weight, rows))
  whole <- robust(reformulate(c(labels(terms(model)), right), model[[2]]), weight, rows)
  c(whole, list(single = sapply(c("karno", "age", "prior"), one, simplify = FALSE)))
}

# Each curve is read at all the times, for a row of each cell type.
rows <- match(levels(data$celltype), data$celltype)
special <- function(right) {
  fit <- coxph(as.formula(paste("Surv(time, status) ~", right)), data, control = control)
  curve <- function(row) summary(survfit(fit, data[row, ]), times, extend = TRUE)$surv
  list(
    coef = as.list(coef(fit)), se = I(unname(sqrt(diag(vcov(fit))))),
    survival = t(sapply(rows, curve))
  )
}
specials <- c(
  "karno + age + strata(celltype)", "karno + celltype + offset(known)",
  "karno + strata(celltype) + strata(prior) + offset(known) + cluster(id)",
  "karno + strata(prior) + offset(known / 2) + offset(log(age))"
)
by_type <- survfit(Surv(time, status) ~ strata(celltype), data, weights = fraction)

result <- list(
  data = data, times = times,
  plain = describe(data, 1),
  fraction = describe(data, data$fraction / mean(data$fraction)),
  count = describe(data[repeated, ], 1),
  robust = list(
    weighted = sandwiches(NULL, data, data$fraction), grouped = sandwiches("cluster(id)"),
    both = sandwiches("cluster(id)", data, data$fraction)
  ),
  rows = rows - 1, specials = sapply(specials, special, simplify = FALSE),
  by_type = list(
    survival = t(matrix(summary(by_type, times, extend = TRUE)$surv, length(times))),
    median = unname(summary(by_type)$table[, "median"])
  ),
  ridge_25 = unname(coef(ridge_fit))
)
jsonlite::write_json(
  result, "tests/reference/cox.json",
  digits = NA, auto_unbox = TRUE, dataframe = "columns"
)
