# Writes tests/reference/model_matrix.json: R's model.matrix and Surv for a set of formulas.
# Run from the repository's root: Rscript r/reference/model_matrix.R
library(survival)
set.seed(1)
n <- 18
data <- data.frame(
  time = round(rexp(n, 1 / 400)) + 1,
  status = sample(1:2, n, TRUE),
  age = sample(40:80, n),
  ph.ecog = sample(rep(0:2, length.out = n)),
  `tumour size` = round(runif(n, 1, 9), 1),
  sex = sample(rep(c("F", "M"), length.out = n)),
  arm = sample(rep(c("a", "b", "c"), length.out = n)),
  grade = sample(rep(c("low", "mid", "high"), length.out = n)),
  check.names = FALSE
)
grade_levels <- c("low", "mid", "high")
data$grade <- factor(data$grade, grade_levels)
data$`tumour size`[3] <- NA
data$arm[5] <- NA

right_sides <- c(
  ".", "1", "1 + age", ". - age - arm", "sex + .", "-age + sex + age", ". - . + age",
  "age + age", "sex:age + age", "age * sex", "sex * arm * age", "age:arm", "sex:arm",
  "sex + sex:arm", "arm:grade + grade", "age:sex + age:arm", "age:sex:arm + sex",
  "age * sex - sex", "age * arm - arm:age", "(age + sex + arm)^2", "(age + sex + ph.ecog)^3",
  "(age + sex)^2 - age:sex", "(age + sex) * (arm + ph.ecog)", "(age + sex):(arm + ph.ecog)",
  "(. - grade - arm)^2", ". * sex", "age:age", "age:ph.ecog:sex + age:ph.ecog",
  "age + I(age^2) + I(age**3)", "I(ph.ecog^2)", "I(-ph.ecog^2)", "I(2^-ph.ecog)",
  "I(2^ph.ecog^2)", "I(age/10 - 5*ph.ecog + 1)", "I(age/2/5) + I(age - 2 - 5)",
  "I((age - 60) * 0.1)", "I(age %% 7) + I(age %/% 7) + I(-age %% 7)",
  "log(age) + log2(age) + log10(age) + log1p(ph.ecog) + log(age, base = 3) + log(age, 5)",
  "sqrt(`tumour size`) + exp(-ph.ecog) + abs(age - 60)", "`tumour size` * sex",
  "pmin(age, 60) + pmax(`tumour size`, ph.ecog, 2)", "factor(ph.ecog)", "as.factor(age %/% 10)",
  "factor(ph.ecog) * sex", "factor(ph.ecog, levels = c(2, 0, 1))", "factor(ph.ecog, 1:2)",
  "factor(ph.ecog, labels = c('none', 'some', 'much'))", "factor(grade)",
  "factor(sex, levels = c('M', 'F'), labels = c('male', 'female'))",
  "relevel(grade, ref = 'high')", "relevel(factor(arm), 'b')", "relevel(factor(ph.ecog), 2)",
  "as.numeric(grade) + as.numeric(factor(arm)) + as.numeric(age > 60)",
  "ifelse(age > 60, age - 60, 0)", "ifelse(`tumour size` > 5, 'big', 'small')",
  "ifelse(ph.ecog > 0, log(ph.ecog), -1)", "ifelse(is.na(arm), 'unknown', arm)",
  "is.na(`tumour size`) + is.na(arm)", "I(arm %in% c('a', 'c')) + I(ph.ecog %in% 1:2)",
  "I(!arm %in% c('a', NA))", "I(age >= 60) + I(age < 50) + I(ph.ecog != 1) + (age <= 55)",
  "I(arm == 'b') + I(grade != 'low')", "I(age > 60) * sex",
  "I(age > 60 & `tumour size` > 5) + I(age <= 60 & `tumour size` > 5)",
  "I(age > 60 | arm == 'a') + I(age <= 60 | arm == 'a') + I(!(age > 60))"
)
left_sides <- c(
  "Surv(time, status)", "survival::Surv(time, status)", "Surv(time, status == 1)",
  "Surv(time / 365.25, status)", "Surv(event = status - 1, time = time)", "Surv(time)",
  "Surv(time, event = sex == 'M')", "Surv(time, status, type = 'right')",
  "Surv(pmin(time, 300), status == 2 & time <= 300)", "Surv(time, ph.ecog %in% c(1, 2))"
)

design <- function(right) {
  formula <- as.formula(paste("Surv(time, status) ~", right))
  frame <- model.frame(formula, data, na.action = na.pass)
  matrix <- model.matrix(terms(frame), frame)
  list(
    right = right, terms = I(attr(terms(frame), "term.labels")), columns = I(colnames(matrix)[-1]),
    assign = I(attr(matrix, "assign")[-1]), values = I(as.vector(matrix[, -1]))
  )
}
outcome <- function(left) {
  y <- eval(str2lang(left), data)
  list(left = left, time = y[, "time"], event = y[, "status"])
}
near <- c(0.1 + 0.2, 0.3, 1, 1 + 1e-9, 1 + 1e-6, 0, 1e-12, 20, 20 + 5e-8)

jsonlite::write_json(
  list(
    data = as.list(data), grade_levels = grade_levels,
    designs = lapply(right_sides, design), outcomes = lapply(left_sides, outcome),
    near_ties = list(given = sprintf("%.17g", near), tied = aeqSurv(Surv(near))[, "time"])
  ),
  "tests/reference/model_matrix.json", auto_unbox = TRUE, digits = NA, na = "null"
)
