# The exported function, written as source and read back where only base R can be seen.
as_source <- function(fit) {
  eval(str2lang(deparse1(as_r_function(fit), "\n", control = "exact")), baseenv())
}

test_that("the function fills, clips and codes as the fit does", {
  data <- transform(veteran, karno = replace(karno, 1:5, NA), celltype = replace(celltype, 4:9, NA))
  formula <- Surv(time, status) ~ karno * relevel(celltype, "large") + log(age) + factor(prior) +
    as.numeric(celltype) + I(diagtime > 5)
  fit <- survival_dsa(formula, data, maxsize = 8, n_estimators = 10, random_state = 1)
  new <- droplevels(transform(data, age = age * 1.5)[c(1:10, 20, 30), ])
  expect_equal(as_source(fit)(new), predict(fit, new, "response"), tolerance = 1e-12)
  expect_equal(as_source(fit)(new[1, ]), predict(fit, new[1, ], "response"), tolerance = 1e-12)
  expect_error(as_source(fit)(transform(new, celltype = "other")), "not seen in fitting: other")
  expect_error(as_source(fit)(new[names(new) != "age"]), "no column 'age'")
})

test_that("components, constants and several classes export", {
  for (options in list(list(screening = "pca", n_screened = 2), list(maxsize = 0))) {
    fit <- do.call(dsa_regression, c(list(mpg ~ ., mtcars), options))
    expect_equal(as_source(fit)(mtcars), predict(fit, mtcars), tolerance = 1e-12)
  }
  fit <- dsa_classification(Species ~ Sepal.Length + Sepal.Width, iris, maxsize = 2)
  odds <- exp(cbind(0, as_source(fit)(iris)))
  expect_equal(odds / rowSums(odds), predict(fit, iris), ignore_attr = TRUE)
})

test_that("long codes keep their levels", {
  data <- transform(mtcars, site = 1e5 * (am + 1))
  fit <- dsa_regression(mpg ~ factor(site), data, force = "factor(site)", maxsize = 1)
  expect_equal(as_source(fit)(data), predict(fit, data), tolerance = 1e-12)
})

test_that("names and levels stay text", {
  data <- data.frame(mtcars$mpg, mtcars$wt, ifelse(mtcars$cyl > 4, '"); stop("x', "`\u00e9\\"))
  names(data) <- c("y", 'w`; stop("x") #', "newdata")
  fit <- dsa_regression(y ~ ., data, maxsize = 3, bootstrap = "efron", n_estimators = 5)
  expect_setequal(rownames(importance_table(fit)), names(data)[-1])
  expect_equal(as_source(fit)(data), predict(fit, data), tolerance = 1e-12)
  expect_error(safe_code("x <- log(unlink(1))"), "Cannot export a call to unlink")
})

test_that("splines and intervals keep their knots and breaks", {
  data <- transform(mtcars, wt = replace(wt, 3, NA))
  new <- transform(data, wt = wt * 1.3 - 1)
  terms <- c(
    "splines::ns(wt, 3)", "ns(log(hp), knots = quantile(log(hp), 0.4))", "rms::rcs(wt, 4)",
    "bs(wt, df = 4, degree = 2)", "poly(wt, 3)", "poly(wt, 2, raw = TRUE)", "base::scale(wt)",
    "cut(wt, c(0, 3, Inf), right = FALSE)", "cut(hp, 3)", "round(wt, 1)", "as.integer(wt)"
  )
  for (term in terms) {
    fit <- dsa_regression(reformulate(term, "mpg"), data, force = term, maxsize = 4)
    for (rows in list(1:32, 1, 3)) {
      expect_equal(as_source(fit)(new[rows, ]), predict(fit, new[rows, ]), tolerance = 1e-10)
    }
  }
})

test_that("a declared null is a level, and a mark for unknown is missing", {
  data <- transform(mtcars, gene = factor(am, labels = c("null", "present")))
  data$smoker <- ifelse(data$vs == 1, "Yes", "No")
  fit <- dsa_regression(
    mpg ~ gene + I(smoker == "Yes"), data, force = c("gene", 'I(smoker == "Yes")'), maxsize = 2
  )
  data$smoker[1:3] <- c("Unknown", "[Not Available]", ".")
  expect_warning(expected <- predict(fit, data), "read as missing")
  expect_equal(as_source(fit)(data), expected, tolerance = 1e-12)
})
