# A fit in R. It carries the bytes of the saved model, so that it outlives the Python session:
# saveRDS(), workspaces and parallel workers need nothing special.

new_survbag <- function(model, call, saved = python()$to_bytes(model)) {
  live <- new.env(parent = emptyenv())
  live$model <- model
  estimator <- python()$class_name(model)
  structure(list(call = call, estimator = estimator, saved = saved, live = live), class = "survbag")
}

python_model <- function(object) {
  check_fit(object)
  if (reticulate::py_is_null_xptr(object$live$model)) {
    object$live$model <- invoke(python(), "from_bytes", object$saved)
  }
  object$live$model
}

save_survbag <- function(object, file) {
  invoke(python_model(object), "save", path.expand(file))
  invisible(file)
}

load_survbag <- function(file) new_survbag(invoke(NULL, "load", path.expand(file)), NULL)

check_fit <- function(object) {
  if (!inherits(object, "survbag")) stop("Expected a model fitted by survbag.", call. = FALSE)
}

# Reads an attribute, or calls a method, that only some estimators have.
member <- function(object, name, what, ..., options = list()) {
  model <- python_model(object)
  if (!reticulate::py_has_attr(model, name)) {
    stop(object$estimator, " has no ", what, ".", call. = FALSE)
  }
  invoke(model, name, ..., options = options)
}
