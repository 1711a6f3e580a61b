fit <- small_dsa()
new <- veteran[c(3, 50, 120), ]

test_that("options reach Python, and set.seed() governs the fit", {
  expect_equal(dim(summary(fit)$cv_risk), c(4, 2))
  unbagged <- small_dsa(bootstrap = NULL, force = "age", maxorderint = 1, maxsumofpow = 1)
  expect_true("age" %in% names(coef(unbagged)))
  expect_lte(length(coef(unbagged)), 4)
  expect_identical(python_model(small_dsa(preset = "sinisi2005"))$loss, "ipcw")
  seeded <- lapply(c(1, 1, 2), function(seed) {
    set.seed(seed)
    coef(survival_dsa(outcome, veteran, maxsize = 2, n_estimators = 3))
  })
  expect_identical(seeded[[1]], seeded[[2]])
  expect_false(identical(seeded[[1]], seeded[[3]]))
})

test_that("splits count rows from 1", {
  fold <- rep_len(1:3, nrow(veteran))
  pairs <- lapply(1:3, function(k) list(which(fold != k), which(fold == k)))
  expect_equal(summary(small_dsa(cv = pairs))$cv_risk, summary(small_dsa(cv = fold))$cv_risk)
})

test_that("fixed models equal lm and glm", {
  linear <- dsa_regression(mpg ~ wt + hp, mtcars, force = c("wt", "hp"), maxsize = 2, weights = gear)
  expected <- lm(mpg ~ wt + hp, mtcars, weights = gear)
  expect_equal(coef(linear), coef(expected))
  expect_equal(residuals(linear), unname(residuals(expected)))
  expect_equal(predict(linear, mtcars[1, ]), fitted(expected)[1])

  cars <- transform(mtcars, straight = vs == 1)
  logistic <- dsa_classification(straight ~ wt, cars, force = "wt", maxsize = 1)
  expected <- fitted(glm(straight ~ wt, binomial, cars))
  expect_equal(predict(logistic, cars)[, "TRUE"], expected, tolerance = 1e-4)
  expect_equal(predict(logistic, cars, "class"), factor(expected > 0.5))
  expect_equal(riskRegression::predictRisk(logistic, cars), expected, tolerance = 1e-4)

  cars$shape <- factor(cars$vs, 0:1, c("V", "straight"))
  unsorted <- dsa_classification(relevel(shape, "straight") ~ wt, cars, force = "wt", maxsize = 1)
  expect_equal(riskRegression::predictRisk(unsorted, cars), 1 - expected, tolerance = 1e-4)

  weights <- ipcw(outcome, veteran)
  own <- small_dsa(censoring_weights = weights, bootstrap = NULL, force = c("age", "karno", "age*karno"))
  expect_equal(unname(coef(own)), unname(coef(lm(time ~ age * karno, veteran, weights = weights))))
})

test_that("methods give ordinary objects", {
  expect_output(print(fit), "survival_dsa.*Censoring model")
  expect_identical(summary(fit)$coefficients, coef(fit))
  expect_identical(predict(fit, new), -predict(fit, new, "response"))
  expect_named(predict(fit, new, "time"), c("3", "50", "120"))
  survival <- predict(fit, new, "survival", times = c(100, 0.5))
  expect_identical(dimnames(survival), list(rownames(new), c("100", "0.5")))
  expect_equal(predict(fit, new[2, ], "cumhaz", times = 100), -log(survival[2, 1, drop = FALSE]))
  expect_identical(rownames(importance_table(fit))[1], "karno")
  expect_error(predict(fit), "newdata")
  expect_error(predict(fit, new, times = 100), 'type = "survival"')
  expect_error(predict(fit, new, "rmean", times = 100), "no option 'times'. It has: horizon")
  expect_error(fitted(fit), "use predict")
})

test_that("update() edits a formula with a dot, and force takes a formula", {
  cars <- dsa_regression(mpg ~ . - hp, mtcars[c("mpg", "wt", "hp", "am", "qsec")], maxsize = 1)
  expect_setequal(rownames(importance_table(update(cars, . ~ . - wt))), c("am", "qsec"))
  forced <- update(cars, force = ~ wt * am, maxsize = 3)
  expect_equal(unname(coef(forced)), unname(coef(lm(mpg ~ wt * am, mtcars))))
  expect_error(update(cars, vfold = 5), "no option 'vfold'. It has: maxsize")
})

test_that("plots return what they draw", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_identical(plot(fit, main = "Veterans"), importance_table(fit))
  expect_identical(plot(fit, "risk"), summary(fit)$cv_risk)
  expect_identical(rownames(plot(fit, "curves")$celltype), levels(veteran$celltype))
  flowers <- dsa_classification(Species ~ ., iris, maxsize = 1, force = "Sepal.Width")
  expect_named(plot(flowers, "curves"), "Sepal.Width")
  expect_identical(plot(fit, "survival", new), predict(fit, new, "survival"))
})

test_that("trees and the stack fit, and say what they lack", {
  trees <- bagged_survival_trees(outcome, veteran, n_estimators = 20, random_state = 1)
  risk <- predict(trees, veteran)
  expect_gt(survival::concordance(survival::Surv(time, status) ~ I(-risk), veteran)$concordance, 0.7)
  expect_output(print(trees), "Rows: +137")
  expect_error(coef(trees), "BaggedSurvivalTrees has no coefficients")
  stack <- survival_stack(outcome, veteran, estimators = list(dsa = fit, trees = trees), cv = 2)
  expect_error(survival_stack(outcome, veteran, estimators = list(cox = ridge_cox(~age))), "one formula")
  expect_error(ridge_cox(preset = "sinisi2005"), "preset must be NULL")
  expect_gt(cor(predict(stack, veteran), risk), 0.8)
})

test_that("pec and riskRegression score a fit", {
  Surv <- survival::Surv
  Hist <- prodlim::Hist
  survival <- predict(fit, veteran, "survival", times = 90.5)[, 1]
  weights <- ipcw(outcome, veteran, horizon = 90.5)
  brier <- mean(weights * ((veteran$time > 90.5) - survival)^2)
  score <- riskRegression::Score(
    list(dsa = fit), Surv(time, status) ~ 1, veteran, times = 90.5, null.model = FALSE
  )
  expect_equal(score$Brier$score$Brier, brier)
  errors <- pec::pec(
    list(dsa = fit), Surv(time, status) ~ 1, veteran, times = 90.5, exact = FALSE, verbose = FALSE
  )
  expect_equal(errors$AppErr$dsa[2], brier)
})

test_that("fits survive save_survbag() and saveRDS()", {
  file <- tempfile()
  on.exit(unlink(file))
  save_survbag(fit, file)
  expect_identical(predict(load_survbag(file), new, "survival"), predict(fit, new, "survival"))
  saveRDS(fit, file)
  expect_identical(predict(readRDS(file), new, "survival"), predict(fit, new, "survival"))
})

test_that("counts repeat rows, and curves end with follow-up", {
  model <- Surv(pmin(time, 100), status * (time < 100)) ~ karno
  counted <- bagged_survival_trees(model, veteran, counts = trt, random_state = 1)
  rows <- rep(seq_len(nrow(veteran)), veteran$trt)
  expanded <- bagged_survival_trees(model, veteran[rows, ], counts = trt * 0 + 1, random_state = 1)
  expect_identical(predict(counted, new), predict(expanded, new))
  expect_warning(late <- predict(counted, new, "survival", times = 200), "ends at 100")
  expect_true(all(is.na(late)))
  carried <- predict(counted, new, "survival", times = 200, extend = TRUE)
  expect_warning(risk <- riskRegression::predictRisk(counted, new, 200), "follow-up, at 100")
  expect_equal(risk, 1 - carried)
})

test_that("a risk under competing risks is that of its cause", {
  data <- transform(veteran, cause = factor(status * trt, 0:2, c("censored", "one", "two")))
  fit <- bagged_survival_trees(Surv(time, cause) ~ karno, data, n_estimators = 3)
  risks <- lapply(c("one", "two"), function(cause) predictRisk.survbag(fit, data, 90, cause))
  expect_equal(risks[[2]], predict(fit, data, "incidence", times = 90, cause = 2))
  expect_equal(risks[[1]] + risks[[2]], 1 - predict(fit, data, "survival", times = 90))
  expect_error(predictRisk.survbag(fit, data, 90), "give cause=")
  expect_error(survival_dsa(Surv(time, cause) ~ karno, data), "competing risks")
})
