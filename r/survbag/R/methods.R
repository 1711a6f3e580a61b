# The usual methods. Each returns an ordinary vector, matrix or data frame.

print.survbag <- function(x, ...) {
  print(summary(x))
  invisible(x)
}

summary.survbag <- function(object, ...) {
  optional <- function(name) {
    if (reticulate::py_has_attr(python_model(object), name)) member(object, name)
  }
  parts <- list(
    call = object$call, text = member(object, "summary", options = list(...), form = "text"),
    coefficients = optional("coef_"), cv_risk = optional("cv_risk_"),
    weights = optional("weights_"), na.action = object$na.action
  )
  structure(parts, class = "summary.survbag")
}

print.summary.survbag <- function(x, ...) {
  # pec and do.call() put whole data frames into calls.
  if (!is.null(x$call)) cat("Call:", deparse(x$call, nlines = 5L), "", sep = "\n")
  cat(x$text, "\n", sep = "")
  if (length(x$na.action)) cat("(", stats::naprint(x$na.action), ")\n", sep = "")
  invisible(x)
}

coef.survbag <- function(object, cause = NULL, ...) {
  member(object, "coef_", "coefficients", model = model_of(object, cause))
}

confint.survbag <- function(object, parm, level = 0.95, cause = NULL, ...) {
  table <- if (object$estimator == "Cox") tidy_coefficients(object, cause, FALSE, level)
  if (is.null(table$conf.low)) {
    stop("Only ridge_cox(penalty = 0) has confidence intervals; see instability().", call. = FALSE)
  }
  percents <- paste(format(50 + c(-50, 50) * level, trim = TRUE, digits = 3), "%")
  limits <- matrix(c(table$conf.low, table$conf.high), ncol = 2L, dimnames = list(table$term, percents))
  limits[parm, , drop = FALSE]
}

residuals.survbag <- function(object, ...) {
  stats::naresid(object$na.action, member(object, "residuals_", "residuals"))
}

# The default method would give NULL.
fitted.survbag <- function(object, ...) {
  stop("A fit keeps no patient's covariates: use predict(fit, data).", call. = FALSE)
}

nobs.survbag <- function(object, ...) as.integer(live(object)$facts$Rows)

# With its dot written out, as update() needs.
formula.survbag <- function(x, ...) {
  if (is.null(x$call)) stop("A loaded or recalibrated model has no call, and so no formula.", call. = FALSE)
  formula <- stats::as.formula(eval(x$call$formula, parent.frame()))
  if (!"." %in% all.vars(formula[[3L]])) return(formula)
  dot <- added(lapply(live(x)$dot, as.name))
  formula[[3L]] <- do.call(substitute, list(formula[[3L]], list(. = dot)))
  formula
}

# A sum of thousands of terms would overflow R's stack, so each hundred go in brackets.
added <- function(terms) {
  if (!length(terms)) return(1)
  if (length(terms) <= 100L) return(Reduce(function(a, b) call("+", a, b), terms))
  hundreds <- unname(split(terms, (seq_along(terms) - 1L) %/% 100L))
  added(lapply(hundreds, function(own) call("(", added(own))))
}

terms.survbag <- function(x, ...) stats::terms(formula(x), ...)

update.survbag <- function(object, formula., ..., evaluate = TRUE) {
  call <- object$call
  if (is.null(call)) stop("A loaded or recalibrated model has no call to update.", call. = FALSE)
  old <- eval(call$formula, parent.frame())
  new <- if (missing(formula.)) old else stats::update(formula(object), formula.)
  constants <- if (!identical(environment(old), globalenv())) as.list(environment(old))
  call$formula <- with_constants(new, constants, parent.frame())
  # NULL is a setting here, as in bootstrap = NULL, so it does not remove the argument.
  changes <- match.call(expand.dots = FALSE)$...
  check_named(changes)
  call <- as.call(replace(as.list(call), names(changes), changes))
  if (evaluate) eval(call, parent.frame()) else call
}
