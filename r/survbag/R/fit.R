# The functions that fit models. Their options go on to Python's constructors unread.

survival_dsa <- function(formula, data, ..., weights, counts, groups, subset, preset = NULL) {
  fit_model("SurvivalDSA", formula, data, list(...), match.call(), parent.frame(), preset)
}

bagged_survival_trees <- function(formula, data, ..., weights, counts, groups, subset,
                                  preset = NULL) {
  fit_model("BaggedSurvivalTrees", formula, data, list(...), match.call(), parent.frame(), preset)
}

survival_stack <- function(formula, data, ..., weights, counts, groups, subset) {
  fit_model("SurvivalStack", formula, data, list(...), match.call(), parent.frame())
}

dsa_regression <- function(formula, data, ..., weights, counts, groups, subset) {
  fit_model("DSARegressor", formula, data, list(...), match.call(), parent.frame())
}

dsa_classification <- function(formula, data, ..., weights, counts, groups, subset) {
  fit_model("DSAClassifier", formula, data, list(...), match.call(), parent.frame())
}

fit_model <- function(estimator, formula, data, options, call, caller, preset = NULL) {
  if (sum(nzchar(names(options))) < length(options)) {
    stop("Arguments after formula and data must be named.", call. = FALSE)
  }
  input <- read_model(formula, data, call, caller)
  # So that set.seed() governs the fit, as R users expect.
  if (!"random_state" %in% names(options)) options$random_state <- sample.int(2^31 - 1, 1L)
  for_fit <- names(options) %in% c("censoring_weights", "split_weights")
  model <- invoke(NULL, paste(c(estimator, preset), collapse = "."), options = options[!for_fit])
  per_row <- c(input$per_row, lapply(options[for_fit], function(weights) unname(as.array(weights))))
  invoke(model, "fit", input$formula, python_frame(input$data), options = per_row)
  new_survbag(model, call)
}

ipcw <- function(formula, data, ..., weights, counts, subset) {
  input <- read_model(formula, data, match.call(), parent.frame())
  options <- c(list(...), input$per_row)
  result <- invoke(NULL, "ipcw", input$formula, python_frame(input$data), options = options)
  stats::setNames(result, rownames(input$data))
}

km_censoring <- function(...) censoring_model("KaplanMeierCensoring", ...)

cox_censoring <- function(formula = NULL, ...) {
  censoring_model("CoxCensoring", formula = formula, ...)
}

hare_censoring <- function(formula = NULL, ...) {
  censoring_model("HareCensoring", formula = formula, ...)
}

custom_censoring <- function(model, formula = NULL, ...) {
  censoring_model("CustomCensoring", model = model, formula = formula, ...)
}

censoring_model <- function(.constructor, ...) {
  structure(list(...), constructor = .constructor, class = "survbag_censoring")
}
