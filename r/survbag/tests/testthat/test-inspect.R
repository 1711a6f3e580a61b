new <- veteran[c(3, 50, 120), ]

test_that("HazardDSA states hazard ratios", {
  forced <- hazard_dsa(Surv(time, status) ~ karno, veteran,
    force = "karno", maxsize = 1, bootstrap = NULL, periods = NULL
  )
  ratio <- hazard_ratios(forced, "karno", values = 60, reference = 50)
  expect_named(ratio, c("karno", "start", "stop", "hazard_ratio", "lower", "upper"))
  expect_equal(log(ratio$hazard_ratio), 10 * coef(coxph(Surv(time, status) ~ karno, veteran))[[1]], tolerance = 0.02)
  expect_equal(importance_curve(forced, "karno", values = 60, reference = 50)$change, log(ratio$hazard_ratio))

  fit <- hazard_dsa(outcome, veteran, maxsize = 2, n_estimators = 3, cv = 2, periods = 60, random_state = 1)
  on_no_device(for (variable in c("karno", "celltype")) {
    expect_identical(plot(fit, "hazard_ratios", variable = variable), hazard_ratios(fit, variable))
  })
  expect_identical(on_no_device(plot(fit, "stability")), stability_table(fit))
  expect_identical(rownames(stability_table(fit))[1], "karno")
})

test_that("partial dependence is the mean prediction", {
  fit <- plain_cox()
  table <- partial_dependence(fit, veteran, "karno", values = 50, times = 90)
  expected <- mean(predict(fit, transform(veteran, karno = 50), "survival", times = 90))
  expect_equal(table, data.frame(karno = 50, `90` = expected, check.names = FALSE))
  drawn <- on_no_device(plot(fit, "dependence", veteran, variable = "celltype"))
  expect_identical(as.character(drawn$celltype), levels(veteran$celltype))
  expect_identical(rownames(permutation_importance(fit, veteran, random_state = 1))[1], "karno")
})

test_that("the trees take priors, and give bands", {
  trees <- function(prior, ...) {
    bagged_survival_trees(outcome, veteran, n_estimators = 5, prior = prior, random_state = 1, ...)
  }
  fit <- trees(survival_prior(coef = c(age = 1)), prior_weight = 0.99)
  expect_gt(cor(predict(fit, veteran), veteran$age, method = "spearman"), 0.9)
  band <- predict(fit, new, "band", times = c(30, 90))
  expect_identical(band$row, rep(rownames(new), each = 2))
  expect_equal(band$survival, c(t(predict(fit, new, "survival", times = c(30, 90)))))
  expect_named(on_no_device(plot(fit, "band", new)), c("row", "time", "survival", "lower", "upper"))

  reversed <- transform(veteran, karno = 110 - karno)
  draw <- function(n) reversed[sample(which(veteran$status == 1), n, replace = TRUE), ]
  for (prior in list(survival_prior(cohort = reversed), draw)) {
    expect_gt(cor(predict(trees(prior, prior_weight = 0.95), veteran), veteran$karno), 0.3)
  }
  expect_no_error(trees(survival_prior(columns = list(age = 60, celltype = c("large", "adeno")))))
})

test_that("landmarks and the screen give data frames", {
  table <- landmarks(Surv(start, stop, event) ~ transplant, heart, times = c(0, 30), groups = id)
  expect_named(table, c("id", "landmark", "time", "status", "transplant"))
  current <- subset(heart, start <= 30 & stop > 30)
  expect_equal(table[table$landmark == 30, "time"], tapply(heart$stop, heart$id, max)[current$id] - 30, ignore_attr = TRUE)
  expect_identical(table[table$landmark == 30, "transplant"], current$transplant)
  expected <- coef(summary(coxph(Surv(time, status) ~ age, veteran)))
  expect_equal(cox_screen(outcome, veteran)["age", "p"], expected[, "Pr(>|z|)"], tolerance = 1e-6)
})
