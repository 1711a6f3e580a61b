# Times R's side of the benchmark. The one argument is a request in JSON, from measure.py.
request <- jsonlite::fromJSON(commandArgs(TRUE))
numbers <- matrix(readBin(request$path, "double", file.size(request$path) / 8), request$rows)
time <- numbers[, 1]
status <- numbers[, 2]
x <- numbers[, -(1:2), drop = FALSE]
colnames(x) <- paste0("x", seq_len(ncol(x)))
y <- survival::Surv(time, status)

# The same rule as in measure.py.
seconds <- function(work, budget = 1) {
  runs <- numeric()
  while (sum(runs[-1]) < budget && sum(head(runs, 1)) < 3 && length(runs) <= 200) {
    start <- Sys.time()
    work()
    runs <- c(runs, as.double(Sys.time() - start, units = "secs"))
  }
  median(if (length(runs) > 1) runs[-1] else runs)
}

cox_loop <- function() {
  control <- survival::coxph.control()
  seconds(function() for (j in seq_len(ncol(x))) {
    survival::coxph.fit(x[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
  })
}

# The first n_train rows train; the others are predicted.
forest <- function(n_train, tried, leaf) {
  train <- seq_len(n_train)
  columns <- x[train, ]
  grow <- function() {
    grf::survival_forest(
      columns, time[train], status[train], num.trees = 100, mtry = tried, min.node.size = leaf,
      fast.logrank = TRUE, honesty = FALSE, sample.fraction = 0.632,
      compute.oob.predictions = FALSE, prediction.type = "Nelson-Aalen", seed = 1
    )
  }
  fit <- grow()
  new <- x[-train, ]
  curves <- predict(fit, new)$predictions
  list(
    fit = seconds(grow), predict = seconds(function() predict(fit, new)),
    risk = -rowMeans(log(curves))
  )
}

basics <- function() {
  data <- data.frame(time, status, x)
  list(
    cox = seconds(function() survival::coxph(survival::Surv(time, status) ~ ., data)),
    concordance = seconds(function() survival::concordancefit(y, x[, 1], std.err = FALSE)),
    ipcw = seconds(function() survival::rttright(y ~ 1))
  )
}

cox_model <- function(fitter, formula) {
  library(survival)
  fit <- if (fitter == "CSC") riskRegression::CSC else coxph
  Hist <- prodlim::Hist
  formula <- stats::as.formula(formula)
  data <- data.frame(time, status, x)
  data <- data[all.vars(formula)]
  seconds(function() fit(formula, data = data))
}

CoxCensoring <- function() {
  control <- survival::coxph.control()
  leaving <- cbind(2 * rank(time) - status, 1 - status)
  weight <- rep(1, length(time))
  seconds(function() {
    survival::coxph.fit(x, leaving, NULL, NULL, NULL, control, weight, "breslow", NULL, resid = FALSE)
  })
}

HareCensoring <- function() seconds(function() polspline::hare(time, 1 - status, x))

from_r <- function(n_estimators) {
  pkgload::load_all("r/survbag", quiet = TRUE)
  data <- data.frame(time, status, x)
  row <- data[1, ]
  dsa <- function() survival_dsa(Surv(time, status) ~ ., data, n_estimators = n_estimators)
  trees <- function() bagged_survival_trees(Surv(time, status) ~ ., data, n_estimators = n_estimators)
  fit <- dsa()
  list(dsa = seconds(dsa), trees = seconds(trees), predict = seconds(function() predict(fit, row)))
}

package_calls <- function(calls, budget) {
  pkgload::load_all("r/survbag", quiet = TRUE)
  data <- data.frame(time, status, x)
  row <- data[1, ]
  file <- tempfile()
  f <- Surv(time, status) ~ .
  cox <- ridge_cox(f, data)
  # Fitted in the untimed first run of any call that needs them.
  delayedAssign("hazard", hazard_dsa(f, data, n_estimators = 5, random_state = 1))
  delayedAssign("dsa", survival_dsa(f, data, n_estimators = 5, random_state = 1))
  here <- environment()
  vapply(lapply(calls, str2lang), function(call) {
    eval(call, here)
    seconds(function() eval(call, here), budget)
  }, 0)
}

result <- do.call(request$task, request$settings)
cat("\n", jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA), "\n")
