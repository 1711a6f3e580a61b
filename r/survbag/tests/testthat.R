library(testthat)
library(survbag)

test_check("survbag")
