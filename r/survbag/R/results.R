# Results that are more than one table. Their main tables are R's own, so saveRDS() keeps them; the
# rest are made on demand, while the session lasts.

new_result <- function(class, python, tables, call, unit) {
  structure(class = c(class, "survbag_result"), c(
    lapply(stats::setNames(nm = tables), invoke, target = python, form = "table"),
    list(text = invoke(python, "__repr__"), call = call, unit = unit, python = python)
  ))
}

ask <- function(result, name, ..., form = "table") {
  if (reticulate::py_is_null_xptr(result$python)) {
    stop("A result from another session keeps only its main tables. Run its call again.", call. = FALSE)
  }
  options <- in_unit(Filter(Negate(is.null), list(...)), result$unit)
  if (name != "prediction_error") return(invoke(result$python, name, options = options, form = form))
  invoke(python("models"), name, result$python, options = options, form = form)
}

print.survbag_result <- function(x, ...) {
  cat(x$text, "\n", sep = "")
  invisible(x)
}

summary.survbag_comparison <- function(object, ...) as_text(ask(object, "summary", ..., form = "text"))

as_text <- function(text) structure(strsplit(text, "\n")[[1L]], class = "survbag_text")

print.survbag_text <- function(x, ...) {
  writeLines(x)
  invisible(x)
}

as.data.frame.survbag_comparison <- function(x, row.names = NULL, optional = FALSE, ...,
                                             table = "scores") {
  table <- match.arg(table, c(
    "scores", "differences", "predictions", "subgroups", "calibration", "calibration_curve",
    "risk_groups", "net_benefit", "decisions", "prediction_error"
  ))
  if (table %in% names(x) && !"by" %in% ...names()) x[[table]] else ask(x, table, ...)
}

as.data.frame.survbag_instability <- function(x, row.names = NULL, optional = FALSE, ...,
                                              table = "predictions") {
  table <- match.arg(table, c("predictions", "scores", "intervals", "classification", "refits"))
  if (table == "predictions" && "new" %in% ...names()) table <- "intervals"
  if (table %in% names(x)) return(x[[table]])
  if (table == "scores") ask(x, table) else instability_table(x, table, ...)
}

instability_table <- function(x, name, ..., new = FALSE) {
  table <- ask(x, name, ..., new = new, form = "plain")
  if (is.null(rownames(table))) rownames(table) <- if (new) x$new_rows else x$rows
  as.data.frame(table)
}

explain_predictions <- function(object, newdata, ...) {
  python <- member(object, "explain", "explanations", new_rows(newdata), options = list(...), form = "python")
  table <- function(name) {
    as.data.frame(invoke(python, name), row.names = rownames(newdata))
  }
  structure(class = c("survbag_explanation", "survbag_result"), list(
    contributions = table("contributions"), standard_error = table("standard_error"),
    reference = invoke(python, "reference"),
    prediction = stats::setNames(invoke(python, "prediction"), rownames(newdata)),
    quantity = invoke(python, "quantity"), text = invoke(python, "__repr__")
  ))
}

as.data.frame.survbag_explanation <- function(x, row.names = NULL, optional = FALSE, ...) {
  cbind(`(reference)` = x$reference, x$contributions, `(prediction)` = unname(x$prediction))
}

equation <- function(object, ...) {
  as_text(member(object, "equation", "equation", options = list(...), form = "text"))
}
