test_that("columns arrive with their types, levels and missing values", {
  data <- data.frame(
    whole = c(1L, NA), flag = c(NA, TRUE), level = factor(c("b", NA), c("z", "b")),
    text = c(NA, "\u00e2"), days = as.difftime(c(1, NA), units = "weeks"),
    date = as.Date(c("2020-02-29", NA)), row.names = c("p", "q")
  )
  show <- reticulate::py_eval(
    "lambda frame: frame.to_csv(lineterminator=';') + str(list(frame['level'].cat.categories))"
  )
  header <- ",whole,flag,level,text,days,date;"
  rows <- c("p,1.0,,b,,7 days,2020-02-29;", "q,,True,,\u00e2,,;")
  expect_identical(show(python_frame(data)), paste0(header, rows[1], rows[2], "['z', 'b']"))
  expect_identical(show(python_frame(data[2, ])), paste0(header, rows[2], "['z', 'b']"))
})

test_that("Surv objects, outside variables, weights and subsets work as in R", {
  rttright <- function(data, ...) {
    do.call(survival::rttright, list(survival::Surv(time, status) ~ 1, data, renorm = FALSE, ...))
  }
  expected <- rttright(veteran)
  y <- survival::Surv(veteran$time, veteran$status)
  dead <- 1
  expect_equal(ipcw(y ~ 1, veteran), expected, ignore_attr = TRUE)
  expect_equal(ipcw(z ~ 1, cbind(veteran, z = y)), expected, ignore_attr = TRUE)
  expect_equal(ipcw(survival::Surv(time, status == dead) ~ 1, veteran), expected, ignore_attr = TRUE)

  older <- veteran[veteran$age > 50, ]
  found <- ipcw(y ~ 1, veteran, subset = age > 50, weights = trt + 1)
  expect_named(found, rownames(older))
  expect_equal(found * (older$trt + 1), rttright(older, weights = older$trt + 1), ignore_attr = TRUE)
  expect_equal(ipcw(y ~ 1, veteran, weights = trt), ipcw(y ~ 1, veteran, weights = veteran$trt))
  expect_equal(ipcw(y ~ 1, veteran, subset = -1), ipcw(outcome, veteran[-1, ]))
})

test_that("Python's refusals and warnings become R's", {
  expect_error(ipcw(Surv(time, status) ~ agee, veteran), "Did you mean 'age'")
  expect_error(ipcw(outcome, veteran, max_wieght = 2), "max_wieght")
  expect_error(ipcw(y ~ 1, data.frame(y = survival::Surv(1:2, 1:0, type = "left"))), "Left")
  expect_error(ipcw(outcome, veteran, weights = 1:2), "one value for each row")
  expect_error(survival_dsa(outcome, veteran, 3), "must be named")
  expect_warning(ipcw(outcome, veteran, censoring = "hare"), "under 11 rows were censored")
})

test_that("numbers in formulas keep their value and, where they can, their spelling", {
  expect_identical(formula_text(y ~ I(`a b` > 0.1)), "y ~ I(`a b` > 0.1)")
  exact <- bquote(y ~ I(x > .(1 / 3)))
  expect_identical(str2lang(formula_text(eval(exact))), exact)
})

test_that("SPSS's codes for missing values are missing", {
  coded <- transform(veteran, karno = replace(karno, 1:9, 999), age = replace(age, 5:12, -1))
  coded$karno <- haven::labelled_spss(coded$karno, c(refused = 999), na_values = 999)
  coded$age <- haven::labelled_spss(coded$age, na_range = c(-9, -1))
  expect_equal(coef(plain_cox(data = coded)), coef(plain_cox(data = haven::zap_missing(coded))))
  expect_length(na.action(plain_cox(data = coded, na.action = na.omit)), 12)
})

test_that("durations keep their units, and times may have names", {
  data <- transform(veteran, fu = as.difftime(time / 7, units = "weeks"))
  expected <- predict(kaplan_meier(Surv(time, status) ~ 1, data), data[1, ], "survival", times = 85)
  weeks <- as.difftime(85 / 7, units = "weeks")
  for (formula in c(Surv(fu, status) ~ 1, Surv(as.numeric(fu), status) ~ 1)) {
    fit <- kaplan_meier(formula, data)
    for (times in list(85 / 7, weeks, as.difftime(85, units = "days"), c(`50%` = 85 / 7))) {
      expect_equal(c(predict(fit, data[1, ], "survival", times = times)), c(expected))
    }
  }
  in_days <- kaplan_meier(Surv(as.numeric(fu, units = "days"), status) ~ 1, data)
  expect_equal(predict(in_days, data[1, ], "survival", times = weeks), expected)
  expect_error(predict(plain_cox(), data, "survival", times = weeks), "unit is not known")
  data$wait <- as.difftime(data$diagtime, units = "hours")
  expect_equal(
    unname(coef(plain_cox(Surv(time, status) ~ as.numeric(wait) + I(wait > 5), data))),
    unname(coef(coxph(Surv(time, status) ~ diagtime + I(diagtime > 5), data))), tolerance = 1e-6
  )
})

test_that("odd columns matter only if they are used", {
  data <- transform(veteran, end = as.Date("9999-12-31"), note = "caf\xe9", z = 1i)
  data$visits <- as.list(data$age)
  data$scores <- cbind(data$age, data$karno)
  data$nested <- data[c("age", "karno")]
  fit <- plain_cox(data = data)
  expect_identical(predict(fit, data), predict(plain_cox(), veteran))
  expect_error(plain_cox(Surv(time, status) ~ scores, data), "'scores' holds lists")
  expect_length(coef(plain_cox(Surv(time, status) ~ . - visits, data[c(3:5, 12)])), 1)
})

test_that("outside names are found wherever a formula has them", {
  fit_inside <- function(data) {
    kinds <- c("large", "adeno")
    limits <- list(age = 60)
    old <- 65
    model <- Surv(time, status) ~ I(celltype %in% kinds) + I(age > limits$age) + I(age > old)
    fit <- ridge_cox(model, data, force = ~ I(age > old), penalty = 1e9)
    model <- NULL
    list(fit, update(fit, . ~ . + karno, force = "I(age > old)"), update(fit, force = NULL, penalty = 0))
  }
  fits <- fit_inside(veteran)
  alone <- unname(coef(coxph(Surv(time, status) ~ I(age > 65), veteran)))
  for (fit in fits[1:2]) expect_equal(coef(fit)[[3]], alone, tolerance = 1e-3)
  expected <- coxph(
    Surv(time, status) ~ I(celltype %in% c("large", "adeno")) + I(age > 60) + I(age > 65), veteran
  )
  expect_equal(unname(coef(fits[[3]])), unname(coef(expected)), tolerance = 1e-6)
  expect_identical(all.vars(formula(fits[[1]]))[1:3], c("time", "status", "celltype"))

  score <- veteran$karno
  few <- veteran[c("time", "status", "age")]
  expect_equal(
    ipcw(outcome, veteran, censoring = cox_censoring(~karno, penalty = 0)),
    ipcw(Surv(time, status) ~ ., few, censoring = cox_censoring(~score, penalty = 0))
  )
  fit <- small_dsa(Surv(time, status) ~ ., few, censoring = adaptive_censoring(~score))
  expect_identical(rownames(importance_table(fit)), "age")
})

test_that("messages count rows from 1", {
  expect_error(small_dsa(cv = list(list(0:9, 10:20))), "from 1 to 137")
  expect_error(small_dsa(cv = list(list(1:10, 10:20))), "row 10 in both")
  expect_error(small_dsa(cv = replace(veteran$trt, 4, NA)), "missing in row 4")
  expect_error(ridge_cox(outcome, veteran, groups = replace(age, 4, NA)), "missing in row '4'")
})
