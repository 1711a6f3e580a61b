# Reference values for the test of proportional hazards, and for intervals of hazard ratios.
# Run from the repository's root: Rscript r/reference/proportionality.R
library(survival)
library(splines)

data <- veteran[c("time", "status", "karno", "age", "diagtime", "celltype", "trt")]
data$celltype <- as.character(data$celltype)
data$months <- floor(data$time / 30) + 1  # many ties
set.seed(1)
data$entry <- floor(runif(nrow(data)) * data$months / 2)
data$weight <- round(runif(nrow(data), 0.2, 3), 2)
# survbag's weights are relative, and total Kish's effective size; cox.zph depends on their scale.
data$scaled <- data$weight * sum(data$weight) / sum(data$weight^2)
data$count <- sample(0:3, nrow(data), replace = TRUE)
control <- coxph.control(eps = 1e-11, toler.chol = 1e-13)

describe <- function(formula, rows = data, weighted = FALSE) {
  rows$w <- if (weighted) rows$scaled else 1
  fit <- coxph(as.formula(formula), rows, weights = w, control = control, model = TRUE, x = TRUE)
  test <- cox.zph(fit)$table
  list(
    formula = formula, terms = rownames(test), test = unname(test),
    ratios = unname(summary(fit, conf.int = 0.9)$conf.int[, -2, drop = FALSE]),
    p = I(unname(coef(summary(fit))[, "Pr(>|z|)"]))
  )
}

episodes <- heart[c("id", "start", "stop", "event", "age", "surgery")]
episodes$transplant <- as.numeric(as.character(heart$transplant))
result <- list(
  data = data, episodes = episodes,
  cases = list(
    plain = describe("Surv(time, status) ~ karno + age + celltype"),
    one = describe("Surv(time, status) ~ karno"),
    ties = describe("Surv(months, status) ~ ns(karno, 3) + age * celltype + offset(trt / 4)"),
    strata = describe("Surv(months, status) ~ karno + age + strata(celltype)"),
    entry = describe("Surv(entry, months, status) ~ karno + age + celltype"),
    weights = describe("Surv(months, status) ~ karno + age + celltype", weighted = TRUE),
    everything = describe(
      "Surv(entry, months, status) ~ karno + celltype + strata(trt)",
      weighted = TRUE
    ),
    counts = describe("Surv(months, status) ~ karno + age", data[rep(1:137, data$count), ]),
    episodes = describe(
      "Surv(start, stop, event) ~ age + surgery + transplant + cluster(id)", episodes
    )
  )
)
jsonlite::write_json(
  result, "tests/reference/proportionality.json",
  digits = NA, auto_unbox = TRUE, dataframe = "columns"
)
