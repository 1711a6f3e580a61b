# Reference values for hazards with forced terms, some of which change over time.
# Run from the repository's root: Rscript r/reference/hazard.R
library(survival)

data <- read.csv("tests/reference/pbc.csv", comment.char = "#")
data$months <- ceiling(data$time / 30)
set.seed(1)
data$weight <- round(runif(nrow(data), 0.2, 3), 2)
data$entry <- floor(data$months * runif(nrow(data), -0.5, 0.9)) |> pmax(0)
data$exact <- data$time + seq_len(nrow(data)) / 1000
data$zero <- 0
data$one <- 1
cuts <- c(24, 60)
times <- c(12, 24, 50, 100)

describe <- function(start, weight) {
  rows <- cbind(data, from = data[[start]], w = data[[weight]])
  split <- survSplit(Surv(from, months, status) ~ ., rows, cut = cuts)
  split$late <- split$bili * (split$from >= cuts[1])
  split$later <- split$bili * (split$from >= cuts[2])
  fit <- coxph(
    Surv(from, months, status) ~ age + pmin(bili, 3) + edema + albumin + bili + late + later +
      age:albumin,
    split, weights = w, model = TRUE, control = coxph.control(eps = 1e-11, toler.chol = 1e-13)
  )
  curve <- function(row) {
    path <- data[rep(row, 3), ]
    path <- transform(path, from = c(0, cuts), months = c(cuts, 200), id = 1)
    path <- transform(path, late = bili * (from >= cuts[1]), later = bili * (from >= cuts[2]))
    summary(survfit(fit, path, id = id), times)$surv
  }
  list(coef = unname(coef(fit)), survival = t(sapply(1:4, curve)))
}

# Without ties, a Poisson model with a level for each event time is Cox's.
few <- data[1:120, ]
risk_sets <- survSplit(Surv(exact, status) ~ ., few, cut = few$exact[few$status == 1], episode = "k")
risk_sets <- risk_sets[risk_sets$exact %in% few$exact[few$status == 1], ]
poisson_fit <- glm(
  status ~ age + pmax(albumin, 3.5) + bili + factor(k), poisson, risk_sets,
  control = glm.control(1e-12)
)

reference <- list(
  columns = data[c("months", "weight", "entry", "exact")], times = times,
  tied = describe("zero", "one"), weighted = describe("zero", "weight"),
  late = describe("entry", "one"), poisson = unname(coef(poisson_fit)[2:4])
)
jsonlite::write_json(reference, "tests/reference/hazard.json", digits = 12, dataframe = "columns")
