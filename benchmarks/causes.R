# R's side of causes.py, which passes a task and a directory.
suppressPackageStartupMessages({
  library(survival)
  library(prodlim)
  library(riskRegression)
  library(randomForestSRC)
})
options(rf.cores = 1)
task <- commandArgs(TRUE)[1]
setwd(commandArgs(TRUE)[2])

export <- function(name, data, time, cause, covariates) {
  table <- na.omit(data.frame(time, cause, model.frame(covariates, data, na.action = na.pass)))
  x <- model.matrix(~., table[-(1:2)])[, -1]
  colnames(x) <- make.names(colnames(x))
  write.csv(cbind(table[1:2], x), paste0(name, ".csv"), row.names = FALSE)
}

export_all <- function() {
  data(follic, hd, package = "randomForestSRC")
  data(Melanoma, package = "riskRegression")
  export(
    "mgus2", mgus2, with(mgus2, ifelse(pstat == 1, ptime, futime)),
    with(mgus2, ifelse(pstat == 1, 1, 2 * death)), ~ age + sex + hgb + creat + mspike
  )
  export(
    "pbc", pbc, pbc$time, pbc$status,
    ~ age + sex + edema + log(bili) + albumin + platelet + log(protime) + stage
  )
  export("follic", follic, follic$time, follic$status, ~ age + hgb + clinstg + ch)
  export("hd", hd, hd$time, hd$status, ~ age + sex + trtgiven + medwidsi + extranod + clinstg)
  export(
    "Melanoma", Melanoma, Melanoma$time, Melanoma$status,
    ~ age + sex + logthick + ulcer + epicel + invasion
  )
}

# Each gives a matrix of rows by times for each cause.
peers <- list(
  CSC = function(formula, train, new, times) {
    fit <- do.call(CSC, list(formula, train))
    lapply(1:2, function(k) predictRisk(fit, new, times = times, cause = k))
  },
  `Fine-Gray` = function(formula, train, new, times) {
    lapply(1:2, function(k) predictRisk(do.call(FGR, list(formula, train, cause = k)), new, times = times))
  },
  randomForestSRC = function(formula, train, new, times) {
    fit <- rfsrc(Surv(time, cause) ~ ., train, seed = -1, perf.type = "none")
    found <- predict(fit, new[-(1:2)])
    lapply(1:2, function(k) cbind(0, found$cif[, , k])[, 1 + findInterval(times, found$time.interest)])
  }
)

predict_all <- function() {
  request <- jsonlite::fromJSON("request.json")
  data <- read.csv(paste0(request$name, ".csv"))
  formula <- reformulate(names(data)[-(1:2)], quote(Hist(time, cause)))
  for (peer in names(peers)) {
    incidence <- array(NA_real_, c(length(request$times), nrow(data), 2))
    for (rows in split(seq_len(nrow(data)), request$fold)) {
      found <- peers[[peer]](formula, data[-rows, ], data[rows, ], request$times)
      for (k in 1:2) incidence[, rows, k] <- t(found[[k]])
    }
    writeBin(c(incidence), peer)
  }
}

set.seed(1)
if (task == "export") export_all() else predict_all()
