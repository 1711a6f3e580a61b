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
  expect_error(ipcw(y ~ 1, data.frame(y = survival::Surv(0:1, 2:3, 1:0))), "delayed entry")
  expect_error(ipcw(outcome, veteran, weights = 1:2), "one value for each row")
  expect_error(survival_dsa(outcome, veteran, 3), "must be named")
  expect_warning(ipcw(outcome, veteran, censoring = "hare"), "under 11 rows were censored")
})

test_that("numbers in formulas keep their value and, where they can, their spelling", {
  expect_identical(formula_text(y ~ I(`a b` > 0.1)), "y ~ I(`a b` > 0.1)")
  exact <- bquote(y ~ I(x > .(1 / 3)))
  expect_identical(str2lang(formula_text(eval(exact))), exact)
})
