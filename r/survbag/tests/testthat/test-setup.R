test_that("the two halves are one version", {
  python("calls")
  expect_identical(reticulate::import("survbag")$`__version__`, format(utils::packageVersion("survbag")))
  expect_true(all(requirements() %in% reticulate::py_require()$packages))
  expect_identical(reticulate::import("survbag_r.locate")$unmet(
    list("numpy>=2.0", "numpy>=999", "survbag-absent>=1")
  ), c("numpy>=999", "survbag-absent>=1"))
})
