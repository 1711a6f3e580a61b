# What a fit has learnt, as data frames.

importance_table <- function(object, ...) {
  as.data.frame(member(object, "importance", "importance", options = list(...)))
}

permutation_importance <- function(object, newdata, ...) {
  as.data.frame(member(object, "permutation_importance", "permutation importance",
    new_rows(newdata),
    options = seeded(list(...))
  ))
}

partial_dependence <- function(object, newdata, variable, ...) {
  member(object, "partial_dependence", "partial dependence", new_rows(newdata), variable,
    options = list(...), form = "table"
  )
}

hazard_ratios <- function(object, variable = NULL, ..., cause = NULL) {
  member(object, "hazard_ratios", "hazard ratios",
    options = c(list(...), variable = variable), form = "table", model = model_of(object, cause)
  )
}

importance_curve <- function(object, variable, ..., cause = NULL) {
  curve <- member(object, "importance_curve", "importance curves", variable,
    options = list(...), form = "table", model = model_of(object, cause)
  )
  if (ncol(curve) == 2L) names(curve)[2L] <- "change"
  curve
}

stability_table <- function(object, ..., cause = NULL) {
  model <- model_of(object, cause)
  as.data.frame(member(object, "stability", "stability", options = list(...), model = model))
}
