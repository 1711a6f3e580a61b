fit <- plain_cox()
reference <- coxph(outcome, veteran)
new <- veteran[c(3, 50, 120), ]

test_that("a Cox fit answers as coxph does", {
  expect_equal(coef(fit), coef(reference), tolerance = 1e-6)
  expect_identical(nobs(fit), 137L)
  expect_identical(labels(terms(fit)), labels(terms(reference)))
  expect_equal(diff(predict(fit, new, "lp")), diff(predict(reference, new)), tolerance = 1e-6)
  parts <- c("concordance", "count", "var")
  expect_equal(concordance(fit, newdata = veteran)[parts], concordance(reference)[parts])
  expect_output(print(concordance(fit, newdata = veteran)), "Concordance= 0.73")

  layered <- Surv(time, status) ~ karno + strata(celltype)
  slope <- unname(coef(coxph(layered, veteran)))
  expect_equal(unname(diff(predict(plain_cox(layered), new, "lp"))), diff(new$karno) * slope, tolerance = 1e-6)
})

test_that("survfit gives survival's own curves", {
  ours <- survfit(fit, new)
  theirs <- survfit(reference, new)
  at <- function(curves) unname(summary(curves, times = c(30, 200))$surv)
  expect_equal(at(ours), at(theirs), tolerance = 1e-6)
  expect_equal(at(ours[2]), at(theirs[2]), tolerance = 1e-6)
  expect_equal(at(survfit(fit, new[1, ])), at(theirs[1]), tolerance = 1e-6)
  expect_equal(quantile(ours, 0.5), quantile(theirs, 0.5, conf.int = FALSE))
  expect_output(print(ours), "median")
  expect_output(print(summary(ours)), "survival3")
  expect_no_error(on_no_device(plot(ours)))
})

test_that("na.action drops rows as in coxph", {
  model <- Surv(time, status) ~ age + wt.loss
  fit <- plain_cox(model, lung, na.action = na.omit)
  expect_equal(coef(fit), coef(coxph(model, lung)), tolerance = 1e-6)
  expect_identical(na.action(fit), na.action(coxph(model, lung)))
  expect_output(print(fit), "14 observations deleted")
  expect_error(plain_cox(model, lung, na.action = "na.fail"), "missing values")
  few <- lung[c("time", "status", "age", "wt.loss")]
  expect_identical(nobs(plain_cox(Surv(time, status) ~ . - wt.loss, few, na.action = na.omit)), 228L)
  padded <- dsa_regression(Ozone ~ Wind, airquality, maxsize = 1, na.action = na.exclude)
  expect_identical(unname(is.na(residuals(padded))), is.na(airquality$Ozone))
})

test_that("Surv objects bring their entry times and causes", {
  y <- with(heart, Surv(start, stop, event))
  expect_equal(
    coef(ridge_cox(y ~ age + surgery, heart, penalty = 0, groups = id)), coef(coxph(y ~ age + surgery, heart)),
    tolerance = 1e-6
  )
  competing$y <- with(competing, Surv(time, cause))
  states <- summary(survfit(y ~ 1, competing), times = 100)$pstate
  fit <- kaplan_meier(y ~ 1, competing)
  expect_equal(c(predict(fit, new[1, ], "incidence", times = 100, cause = "two")), states[3])

  fit <- plain_cox(y ~ karno, competing)
  alone <- coxph(Surv(time, cause == "two") ~ karno, competing)
  expect_equal(coef(fit, "two"), coef(alone), tolerance = 1e-6)
  expect_equal(diff(predict(fit, new, "lp", cause = 2)), diff(predict(alone, new)), tolerance = 1e-6)
  expect_equal(
    concordance(fit, newdata = competing, cause = "two")$concordance,
    python_model(fit)$score(python_frame(competing), cause = "two")
  )
  expect_identical(generics::tidy(fit)$cause, c("one", "two"))
  expect_error(coef(fit), "give cause=")
  expect_identical(dim(on_no_device(plot(fit, "incidence", new, cause = "one")))[1], 3L)
})

test_that("broom's methods give data frames", {
  expect_equal(generics::tidy(fit, exponentiate = TRUE)$estimate, unname(exp(coef(fit))))
  expect_identical(generics::glance(fit)[c("nobs", "nevent")], data.frame(nobs = 137L, nevent = 128L))
  expect_identical(generics::augment(fit, new)$.fitted, unname(predict(fit, new)))
  augmented <- generics::augment(fit, newdata = new, type.predict = "survival", times = c(30, 90))
  expect_named(augmented, c(names(new), ".fitted_30", ".fitted_90"))
})

test_that("SuperLearner takes the D/S/A as a learner", {
  SL.forced <- function(...) SL.survbag(..., force = "wt", maxsize = 1)
  SL.glm <- SuperLearner::SL.glm
  All <- SuperLearner::All
  for (case in list(list(mtcars$mpg, gaussian()), list(mtcars$vs, binomial()))) {
    blend <- SuperLearner::SuperLearner(case[[1]], mtcars["wt"],
      family = case[[2]], SL.library = c("SL.forced", "SL.glm"), cvControl = list(V = 2, shuffle = FALSE),
      method = SuperLearner::method.NNLS()[-1], env = environment()
    )
    predictions <- predict(blend, mtcars["wt"])$library.predict
    expect_equal(predictions[, 1], predictions[, 2], tolerance = 1e-4)
  }
})
