# Writes tests/reference/model_matrix.json: R's model.matrix and Surv for a set of formulas.
# Run from the repository's root: Rscript r/reference/model_matrix.R
# It needs the packages jsonlite and rms.
library(survival)
library(splines)
rcs <- rms::rcs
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

# Functions that learn from the data are fitted on `curved`, and then applied to `beyond`.
curved <- data.frame(
  age = round(rnorm(120, 60, 11), 1), nodes = rnbinom(120, 0.6, mu = 6),
  bili = round(rlnorm(120), 2), arm = sample(c("a", "b", "c"), 120, TRUE)
)
curved$bili[c(2, 50)] <- NA
beyond <- data.frame(
  age = c(10, 60, 60.5, 105), nodes = c(0, 3, 200, 1), bili = c(0.01, NA, 1, 70), arm = "c"
)
learnt_sides <- c(
  "ns(age, 3)", "splines::ns(age, df = 4) + arm", "ns(age)", "ns(age, 2, intercept = TRUE)",
  "ns(age, knots = c(65, 50), Boundary.knots = c(40, 80))", "ns(log(bili), 3)", "ns(nodes, 5)",
  "ns(age, df = 4, Boundary.knots = c(45, 75))", "ns(age, knots = quantile(age, 1:2/3))",
  "bs(age)", "splines::bs(bili, df = 5)", "bs(age, knots = seq(50, 70, 10), degree = 1)",
  "bs(age, 5, degree = 2, intercept = T)", "bs(-nodes, 7)",
  "rcs(age)", "rms::rcs(age, 3)", "rcs(log(bili), 4)", "rcs(age, 7)", "rcs(age, c(45, 60, 75))",
  "rcs(nodes, parms = 4)", "poly(age, 3)", "stats::poly(nodes, degree = 2)", "poly(age)",
  "poly(bili, 3, raw = TRUE)", "scale(age) + base::scale(bili, scale = FALSE)",
  "scale(age, center = 60, scale = 10) + scale(bili, center = F)", "I(scale(age)^2)",
  "arm * ns(age, 2)", "ns(age, 2):arm", "ns(age, 2) * rcs(bili, 3)", "poly(age, 2):nodes + arm",
  "cut(age, c(0, 50, 60, Inf))", "base::cut(bili, c(-Inf, 1, Inf), right = FALSE) * scale(age)",
  "cut(age, c(0, 60, 120), labels = c('young', 'old'))", "cut(age, 0:3 * 40, labels = FALSE)",
  "cut(nodes, c(0, 1, 3, 200), include.lowest = TRUE)",
  "cut(nodes, c(0, 3, 200), right = FALSE, include.lowest = TRUE)",
  "cut(age * 100, c(0, 6001, 6049, 20000))", "round(age) + round(bili, 1) + base::round(age, -1)",
  "as.integer(age) + as.integer(-bili) + as.integer(cut(age, c(0, 60, 120)))"
)
# Their intervals end at the training range, so `beyond` has missing values.
bounded_sides <- c(
  "cut(age, 3)", "cut(age, 4, dig.lab = 5)", "cut(age, quantile(age), include.lowest = TRUE)"
)
learnt <- function(right) {
  frame <- model.frame(as.formula(paste("~", right)), curved, na.action = na.pass)
  terms <- terms(frame)
  matrix <- model.matrix(terms, frame)
  # R would learn these again from the new rows, so they are checked on the training rows only.
  relearns <- right %in% bounded_sides || grepl("I(scale", right, fixed = TRUE) ||
    grepl("base::scale", right, fixed = TRUE)
  new <- if (!relearns) {
    levels <- .getXlevels(terms, frame)
    model.matrix(terms, model.frame(terms, beyond, na.action = na.pass, xlev = levels))[, -1]
  }
  list(
    right = right, terms = I(attr(terms, "term.labels")), columns = I(colnames(matrix)[-1]),
    assign = I(attr(matrix, "assign")[-1]), values = I(as.vector(head(matrix[, -1], 12))),
    beyond = I(as.numeric(new))
  )
}
# rcs() has rules for small samples, for few values, and for heaps at either end.
samples <- list(
  1:12, sqrt(1:60), (1:150)^2, rep(1:7, 20), c(rep(0, 50), 1:101), c(rep(0, 10), 1:31),
  c(1:101, rep(200, 30)), c(rep(0, 50), 1:101, rep(200, 30)), c(rep(0, 50), 1:101, rep(50, 30)),
  c(rep(0, 40), 1:80), c(1:40, rep(50, 9))
)
knots <- function(x) list(x = x, knots = lapply(3:7, function(n) attr(rcs(x, n), "parms")))
halves <- c(0.5, 1.5, 2.5, -0.5, 0.15, 0.25, 0.35, 0.45, 1.005, 2.675, -0.285, 1250, 1e300)
near <- c(0.1 + 0.2, 0.3, 1, 1 + 1e-9, 1 + 1e-6, 0, 1e-12, 20, 20 + 5e-8)

jsonlite::write_json(
  list(
    data = as.list(data), grade_levels = grade_levels,
    designs = lapply(right_sides, design), outcomes = lapply(left_sides, outcome),
    curved = as.list(curved), beyond = as.list(beyond),
    learnt = suppressWarnings(lapply(c(learnt_sides, bounded_sides), learnt)),
    knots = suppressWarnings(lapply(samples, knots)),
    rounded = list(x = halves, by_digits = lapply(-2:2, round, x = halves)),
    near_ties = list(given = sprintf("%.17g", near), tied = aeqSurv(Surv(near))[, "time"])
  ),
  "tests/reference/model_matrix.json", auto_unbox = TRUE, digits = NA, na = "null"
)
