# The functions that fit models. Their options go on to Python's constructors unread.

fitter <- function(estimator, presets = NULL) {
  function(formula, data, ..., weights, counts, groups, subset, na.action = NULL, preset = NULL) {
    if (!is.null(preset) && !identical(preset, presets)) {
      stop("preset must be ", if (is.null(presets)) "NULL here" else dQuote(presets, FALSE), ".", call. = FALSE)
    }
    model <- settings(paste(c(estimator, preset), collapse = "."), list(...))
    if (!missing(data)) return(fit_model(model, formula, data, match.call(), parent.frame(), na.action))
    if (any(c(PER_ROW, "subset", "na.action") %in% names(match.call()))) {
      stop("weights, counts, groups, subset and na.action need data.", call. = FALSE)
    }
    if (!missing(formula)) attr(model, "formula") <- stats::as.formula(formula, parent.frame())
    model
  }
}

survival_dsa <- fitter("SurvivalDSA", "sinisi2005")
hazard_dsa <- fitter("HazardDSA")
bagged_survival_trees <- fitter("BaggedSurvivalTrees", "ballante2023")
ridge_cox <- fitter("Cox")
kaplan_meier <- fitter("KaplanMeier")
survival_stack <- fitter("SurvivalStack")
dsa_regression <- fitter("DSARegressor")
dsa_classification <- fitter("DSAClassifier")

fit_model <- function(model, formula, data, call, caller, na.action) {
  if (!attr(model, "constructor") %in% c("Cox", "KaplanMeier")) model <- seeded(model)
  input <- read_model(formula, data, model, call, caller, na.action)
  for_fit <- intersect(names(model), c("censoring_weights", "split_weights"))
  per_row <- c(input$per_row, lapply(input$options[for_fit], as.array))
  input$options[for_fit] <- NULL
  estimator <- construct(input$options)
  invoke(estimator, "fit", input$text, input$frame, options = per_row, form = "python")
  # So that the call still works once the variable that held the formula has changed, or is gone.
  call$formula <- input$formula
  new_survbag(estimator, call, unit = input$unit, na.action = input$na.action)
}

# So that set.seed() governs the result, as R users expect.
seeded <- function(options) {
  if (!"random_state" %in% names(options)) options$random_state <- sample.int(2^31 - 1, 1L)
  options
}

# Calls a Python function of a formula and data.
on_data <- function(name, input, form) {
  invoke(NULL, name, input$text, input$frame, options = c(input$options, input$per_row), form = form)
}

ipcw <- function(formula, data, ..., weights, counts, subset) {
  input <- read_model(formula, data, list(...), match.call(), parent.frame())
  stats::setNames(on_data("ipcw", input, "plain"), rownames(input$data))
}

censoring_diagnostics <- function(formula, data, ..., weights, counts, subset) {
  input <- read_model(formula, data, list(...), match.call(), parent.frame())
  report <- on_data("censoring_diagnostics", input, "python")
  parts <- c("weights", "effective_size", "n_capped", "n_floored")
  structure(class = c("survbag_censoring_diagnostics", "survbag_result"), c(
    lapply(stats::setNames(nm = parts), invoke, target = report),
    list(survival = invoke(report, "survival", form = "table"), text = invoke(report, "__repr__"))
  ))
}

cox_screen <- function(formula, data, ..., weights, counts, groups, subset) {
  input <- read_model(formula, data, list(...), match.call(), parent.frame())
  as.data.frame(on_data("cox_screen", input, "plain"))
}

landmarks <- function(formula, data, times, groups, horizon = NULL) {
  input <- read_model(formula, data, list(times = times, horizon = horizon), match.call(), parent.frame())
  outcome <- formula_text(str2lang(input$text)[[2L]])
  options <- c(input$options, input$per_row)
  table <- invoke(NULL, "landmarks", input$frame, outcome, options = options, form = "table")
  if ("." %in% all.vars(formula[[3L]])) return(table)
  table[names(table) %in% c(options$groups, "landmark", "time", "status", all.vars(formula[[3L]]))]
}
