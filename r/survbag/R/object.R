# A fit in R. It carries the bytes of the saved model, so that it outlives the Python session:
# saveRDS(), workspaces and parallel workers need nothing special.

new_survbag <- function(model, call, unit = NULL, na.action = NULL) {
  live <- wake(new.env(parent = emptyenv()), model)
  structure(class = "survbag", list(
    call = call, estimator = live$estimator, unit = unit, na.action = na.action,
    saved = invoke(python("models"), "to_bytes", model), live = live
  ))
}

wake <- function(live, model) {
  about <- invoke(python("models"), "describe", model)
  texts <- c("dot", "read", "causes")
  about[texts] <- lapply(about[texts], as.character)
  list2env(c(about, list(model = model, names = NULL)), live)
}

# The Python estimator, and what is known of it.
live <- function(object) {
  if (!inherits(object, "survbag")) stop("Expected a model fitted by survbag.", call. = FALSE)
  if (reticulate::py_is_null_xptr(object$live$model)) {
    wake(object$live, invoke(python("models"), "from_bytes", object$saved, form = "python"))
  }
  object$live
}

python_model <- function(object) live(object)$model

save_survbag <- function(object, file) {
  invoke(python_model(object), "save", path.expand(file))
  invisible(file)
}

load_survbag <- function(file) {
  new_survbag(invoke(NULL, "load", path.expand(file), form = "python"), NULL)
}

# The estimator or, where each cause has a model of its own, that of `cause`.
model_of <- function(object, cause) {
  invoke(python("models"), "of_cause", python_model(object), options = list(cause = cause), form = "python")
}

# Reads an attribute, or calls a method, that only some estimators have.
member <- function(object, name, what, ..., options = list(), form = "plain",
                   model = python_model(object)) {
  if (!reticulate::py_has_attr(model, name)) {
    stop(object$estimator, " has no ", what, ".", call. = FALSE)
  }
  invoke(model, name, ..., options = in_unit(options, object$unit), form = form)
}
