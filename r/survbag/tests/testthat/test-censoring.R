lung <- survival::lung[!duplicated(survival::lung$time), ]
death <- Surv(time, status) ~ age + sex

test_that("hare runs in this session and gives what it gives alone", {
  x <- scale(lung[c("age", "sex")], scale = FALSE)
  fit <- polspline::hare(lung$time, 2 - lung$status, x, maxdim = 3)
  expected <- (lung$status - 1) / (1 - polspline::phare(lung$time, x, fit))
  found <- ipcw(death, lung, censoring = hare_censoring(maxdim = 3))
  expect_equal(unname(found), expected, tolerance = 1e-6)
})

test_that("Cox, a history and an R function agree with coxph", {
  fit <- survival::coxph(survival::Surv(time, status == 1) ~ age + sex, lung)
  expected <- stats::setNames((lung$status - 1) * exp(predict(fit, type = "expected")), rownames(lung))
  expect_equal(ipcw(death, lung, censoring = "cox"), expected)

  lung$id <- rownames(lung)
  history <- data.frame(id = lung$id, start = 0, stop = lung$time, years = lung$age)
  model <- cox_censoring(~ years + sex, history = history)
  expect_equal(ipcw(death, lung, censoring = model), expected)

  own <- function(time, censored, x, weights, newx, times) {
    fit <- survival::coxph(survival::Surv(time, censored) ~ age + sex, x, model = TRUE)
    t(summary(survival::survfit(fit, newx), times = times, extend = TRUE)$surv)
  }
  expect_equal(ipcw(death, lung, censoring = own), expected)
  expect_equal(ipcw(Surv(time, status) ~ 1, lung, censoring = custom_censoring(own, ~ age + sex)), expected)
  expect_error(ipcw(death, lung, censoring = function(...) stop("no luck")), "no luck")
})

test_that("R censoring models serve a fit on several threads", {
  fits <- lapply(1:2, function(n_jobs) small_dsa(death, lung, censoring = "cox", n_jobs = n_jobs))
  expect_identical(coef(fits[[1]]), coef(fits[[2]]))
  expect_false(identical(coef(fits[[1]]), coef(small_dsa(death, lung))))
})

test_that("Ctrl-C still reaches R after R has been called from Python", {
  skip_on_os("windows")
  ipcw(death, lung, censoring = "cox")
  caught <- tryCatch(
    {
      tools::pskill(Sys.getpid(), tools::SIGINT)
      for (i in 1:1e7) i
      FALSE
    },
    interrupt = function(condition) TRUE
  )
  expect_true(caught)
  expect_length(ipcw(death, lung, censoring = "cox"), nrow(lung))
})

test_that("R is called without rpy2", {
  ipcw(death, lung, censoring = "cox")
  expect_false(reticulate::py_eval("'rpy2' in __import__('sys').modules"))
})

test_that("an R function's random numbers follow the fit's seed, and leave the user's alone", {
  noisy <- function(time, censored, x, weights, newx, times) {
    exp(-outer(stats::runif(nrow(newx)), times / 2000))
  }
  set.seed(1)
  state <- .Random.seed
  first <- coef(small_dsa(death, lung, censoring = noisy))
  expect_identical(.Random.seed, state)
  set.seed(2)
  expect_identical(coef(small_dsa(death, lung, censoring = noisy)), first)
})

test_that("diagnostics describe the weights", {
  report <- censoring_diagnostics(death, lung)
  weights <- rttright(Surv(time, status) ~ 1, lung, renorm = FALSE)
  expect_equal(report$effective_size, sum(weights)^2 / sum(weights^2))
  expect_output(print(report), "Effective sample size")
  expect_named(on_no_device(plot(report))[1:2], c("time", "5%"))
})
