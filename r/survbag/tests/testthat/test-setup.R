test_that("the two halves are one version", {
  python("calls")
  expect_identical(reticulate::import("survbag")$`__version__`, format(utils::packageVersion("survbag")))
  expect_true(all(requirements() %in% reticulate::py_require()$packages))
  expect_identical(reticulate::import("survbag_r.locate")$unmet(
    list("numpy>=2.0", "numpy>=999", "survbag-absent>=1")
  ), c("numpy>=999", "survbag-absent>=1"))
})

test_that("a worker never prints through R, for which it would wait for ever", {
  scope <- reticulate::py_run_string(local = TRUE, convert = FALSE, "
def noisy():
    import sys
    from survbag.parallel import spread
    return list(spread(lambda shared, task: sys.stderr.write.__self__ is sys.__stderr__, 0, [1], n_jobs=1))
")
  reticulate::py_capture_output(direct <- invoke(scope$noisy, "__call__"))
  expect_true(direct)
})
