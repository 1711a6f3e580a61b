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

test_that("names and levels stay text", {
  data <- data.frame(mtcars$mpg, mtcars$wt, ifelse(mtcars$cyl > 4, '"); stop("x', "`\u00e9\\"))
  names(data) <- c("y", 'w`; stop("x") #', "newdata")
  fit <- dsa_regression(y ~ ., data, maxsize = 3, bootstrap = "efron", n_estimators = 5)
  expect_setequal(rownames(importance_table(fit)), names(data)[-1])
  expect_equal(as_source(fit)(data), predict(fit, data), tolerance = 1e-12)
  expect_error(rewrite(quote(log(unlink("x"))), list()), "Cannot export a call to unlink")
})
