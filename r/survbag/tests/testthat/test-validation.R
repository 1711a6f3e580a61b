train <- veteran[c(TRUE, FALSE), ]
cohort <- veteran[c(FALSE, TRUE), ]
fit <- plain_cox(data = train)
theirs <- coxph(outcome, train, x = TRUE)

estimates <- function(result, model, metrics = c("concordance", "auc", "brier", "integrated_brier")) {
  result$scores$estimate[result$scores$model == model & result$scores$metric %in% metrics]
}

test_that("validate_fits scores our fits, coxph and tables as Score does", {
  risks <- riskRegression::predictRisk(theirs, cohort, 90.5)
  result <- validate_fits(list(ours = fit, coxph = theirs, table = risks), cohort,
    times = 90.5, censoring = "km", by = trt
  )
  expect_length(estimates(result, "ours"), 4)
  expect_equal(estimates(result, "coxph"), estimates(result, "ours"), tolerance = 1e-6)
  score <- riskRegression::Score(list(theirs), Surv(time, status) ~ 1, cohort, times = 90.5, null.model = FALSE)
  expect_equal(estimates(result, "table", "brier"), score$Brier$score$Brier)
  expect_equal(estimates(result, "coxph", "auc"), score$AUC$score$AUC)
  listed <- subset(result$predictions, model == "coxph")
  expect_equal(listed$risk, risks[match(listed$row, rownames(cohort))])
  expect_identical(as.data.frame(result), result$scores)
  expect_setequal(result$subgroups$subgroup, c("1", "2"))
  expect_output(print(summary(result)), "Differences from ours")
  expect_identical(unique(as.data.frame(result, table = "decisions", thresholds = 0.4)$threshold), 0.4)
  on_no_device(for (type in eval(formals(plot.survbag_comparison)$type)) {
    expect_gt(nrow(plot(result, type)), 1)
  })

  expect_identical(unique(on_no_device(plot(result, "scores", metric = "concordance"))$time), Inf)

  kept <- unserialize(serialize(result, NULL))
  expect_output(print(kept), "coxph")
  expect_error(plot(kept), "another session")
})

test_that("a model brings its outcome, and subset selects a table's rows too", {
  cohort$y <- with(cohort, Surv(time, status))
  older <- validate_fits(theirs, cohort[cohort$age > 50, ], times = 90)
  risks <- predict(fit, cohort, "incidence", times = 90)
  result <- validate_fits(list(table = risks), outcome, cohort, subset = age > 50)
  expect_equal(estimates(result, "table", "auc"), estimates(older, "theirs", "auc"))
  expect_error(validate_fits(risks, cohort), "Give a formula")
  expect_error(validate_fits(list(fit, theirs), cohort), "its own name")
  expect_error(validate_fits(theirs, transform(cohort, age = NA_real_), times = 90), "issing")
})

test_that("compare_models refits ours and coxph on the same folds", {
  cut <- 60
  models <- list(
    fit = fit, coxph = theirs, settings = ridge_cox(penalty = 0),
    own = ridge_cox(~ I(age > cut), penalty = 0), own_coxph = coxph(Surv(time, status) ~ I(age > 60), train)
  )
  result <- compare_models(models, outcome, veteran, times = 90, cv = 2, repeats = 1, random_state = 1)
  for (name in c("coxph", "settings")) {
    expect_equal(estimates(result, name), estimates(result, "fit"), tolerance = 1e-6)
  }
  expect_equal(estimates(result, "own"), estimates(result, "own_coxph"), tolerance = 1e-6)
  expect_lt(estimates(result, "own", "auc"), estimates(result, "fit", "auc"))
  expect_error(compare_models(theirs, outcome, veteran, weights = trt), "with weights")
})

test_that("competing risks are scored by cause", {
  Hist <- prodlim::Hist
  model <- Surv(time, cause) ~ karno
  csc <- riskRegression::CSC(Hist(time, cause, cens.code = "censored") ~ karno, competing[-4])
  models <- list(ours = plain_cox(model, competing), csc = csc)
  result <- validate_fits(models, competing[1:120, ], times = 90, cause = "two")
  expect_equal(estimates(result, "csc", "brier"), estimates(result, "ours", "brier"), tolerance = 1e-5)
  expect_named(on_no_device(plot(result, "error"))[1:3], c("time", "ours", "csc"))
  expect_error(validate_fits(theirs, model, competing, times = 90), "same risks for every cause")
})

test_that("confint gives the limits of coxph", {
  expect_equal(confint(fit), confint(theirs), tolerance = 1e-6)
  expect_equal(confint(fit, "age", 0.9), confint(theirs, "age", 0.9), tolerance = 1e-6)
  expect_error(confint(ridge_cox(outcome, train)), "penalty = 0")
})

test_that("a dot that stands for thousands of columns can be written out again", {
  wide <- cbind(train[1:20, c("time", "status")], with_seed(1, matrix(stats::rnorm(1e5), 20)))
  names(wide) <- make.names(names(wide))
  genes <- kaplan_meier(Surv(time, status) ~ ., wide)
  expect_identical(all.vars(formula(genes)), names(wide))
  expect_identical(nrow(instability(genes, wide, time = 90, n_refits = 2)$predictions), 20L)
})

test_that("instability labels its rows", {
  result <- instability(fit, train, time = 90, n_refits = 5, newdata = cohort[1:2, ], random_state = 1)
  expected <- predict(fit, train, "incidence", times = 90)[, 1]
  expect_equal(stats::setNames(result$predictions$risk, rownames(as.data.frame(result))), expected)
  expect_identical(rownames(result$new_predictions), c("2", "4"))
  expect_identical(dim(as.data.frame(result, table = "refits")), c(69L, 5L))
  expect_true("corrected" %in% names(result$scores))
  on_no_device(for (type in c("predictions", "mape", "classification")) {
    expect_identical(nrow(plot(result, type, threshold = 0.5)), 69L)
  })
})

test_that("recalibration, explanations, equations and the test of proportionality", {
  sooner <- transform(cohort, time = time / 2)
  risk <- function(fit) mean(predict(fit, sooner, "incidence", times = 45))
  observed <- 1 - summary(survfit(Surv(time, status) ~ 1, sooner), times = 45)$surv
  expect_equal(risk(recalibrate(fit, sooner)), observed, tolerance = 0.1)
  expect_lt(risk(fit), 0.8 * observed)

  parts <- explain_predictions(fit, cohort[1:3, ], time = 90)
  expect_equal(rowSums(parts$contributions) + parts$reference, predict(fit, cohort[1:3, ], "incidence", times = 90)[, 1])
  expect_named(as.data.frame(parts), c("(reference)", "age", "karno", "celltype", "(prediction)"))
  expect_equal(sum(on_no_device(plot(parts, "4", top = 2))) + parts$reference, parts$prediction[["4"]])

  by_hand <- eval(parse(text = equation(fit, times = 90)), cohort)
  expect_equal(by_hand, unname(predict(fit, cohort, "survival", times = 90)[, 1]), tolerance = 1e-5)
  expect_equal(as.matrix(proportional_hazards_test(fit, train)), cox.zph(theirs)$table, tolerance = 1e-5)
  table <- generics::tidy(fit)
  expect_equal(cbind(table$conf.low, table$conf.high), unname(confint(theirs)), tolerance = 1e-5)
  expect_identical(on_no_device(plot(fit, "hazard_ratios"))$term, names(coef(theirs)))
})
