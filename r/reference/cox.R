# Reference values for Cox regression and Kaplan-Meier curves on tied data.
# Run from the repository's root: Rscript r/reference/cox.R
library(survival)

data <- veteran[c("time", "status", "karno", "age", "celltype", "prior")]
data$time <- floor(data$time / 30)  # months: many ties, and zero times
data$celltype <- factor(as.character(data$celltype))
set.seed(1)
data$fraction <- round(runif(nrow(data), 0.2, 3), 2)
data$count <- sample(0:3, nrow(data), replace = TRUE)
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
result <- list(
  data = data, times = times,
  plain = describe(data, 1),
  fraction = describe(data, data$fraction / mean(data$fraction)),
  count = describe(data[rep(seq_len(nrow(data)), data$count), ], 1),
  ridge_25 = unname(coef(ridge_fit))
)
jsonlite::write_json(
  result, "tests/reference/cox.json",
  digits = NA, auto_unbox = TRUE, dataframe = "columns"
)
