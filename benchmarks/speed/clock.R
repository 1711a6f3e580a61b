# R's side of measure.py: reads the data in a folder, runs the code there, and prints its value.
folder <- commandArgs(TRUE)
request <- jsonlite::read_json(file.path(folder, "request"), simplifyVector = TRUE)
numbers <- readBin(file.path(folder, "data"), "double", request$rows * length(request$columns))
numbers[is.nan(numbers)] <- NA
data <- as.data.frame(matrix(numbers, request$rows, dimnames = list(NULL, request$columns)))
for (name in names(request$levels)) data[[name]] <- factor(request$levels[[name]][data[[name]] + 1])
library(survival)

# The same rule as in measure.py, for an expression.
seconds <- function(work, budget = request$budget) {
  work <- as.function(list(substitute(work)), parent.frame())
  runs <- numeric()
  while (sum(runs[-1]) < budget && sum(head(runs, 1)) < request$long && length(runs) <= 200) {
    start <- Sys.time()
    suppressWarnings(work())
    runs <- c(runs, as.double(Sys.time() - start, units = "secs"))
  }
  median(if (length(runs) > 1) runs[-1] else runs)
}

result <- eval(str2expression(request$code))
cat("\n", jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA), "\n")
