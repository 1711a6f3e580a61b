# The R side of bridge.py: evaluates to a list of the functions that Python calls.
# Each model takes `numbers`: a table's shape, its columns in turn, then any settings.

# Gives the fit's numbers alone if all went quietly, else list(numbers, notes, error, interrupted).
# Conditions are collected here because R would otherwise report them under some later call.
guarded <- function(fit) {
  function(numbers, ...) {
    size <- numbers[1L] * numbers[2L]
    table <- numbers[seq.int(3L, length.out = size)]
    dim(table) <- numbers[1:2]
    settings <- numbers[seq.int(size + 3L, length.out = length(numbers) - size - 2L)]
    notes <- character()
    # Forcing this promise leaves the function, at a fraction of the cost of tryCatch.
    delayedAssign("leave", return(list(numeric(), notes, error, !length(error))))
    error <- character()
    result <- withCallingHandlers(
      as.double(fit(table, settings, ...)),
      warning = function(condition) {
        notes <<- c(notes, conditionMessage(condition))
        tryInvokeRestart("muffleWarning")
      },
      error = function(condition) {
        error <<- conditionMessage(condition)
        leave
      },
      interrupt = function(condition) leave
    )
    if (length(notes)) list(result, notes, error, FALSE) else result
  }
}

control <- NULL

# Columns: start, stop, censored, weight, stratum, covariates. Gives the coefficients.
cox <- function(table, settings) {
  x <- table[, -(1:5), drop = FALSE]
  counting <- settings[1L] > 0
  penalty <- settings[2L]
  y <- table[, if (counting) 1:3 else 2:3, drop = FALSE]
  weight <- table[, 4L]
  stratum <- if (settings[3L] > 0) as.integer(table[, 5L])
  if (penalty > 0) {
    coefficients <- ridge_cox(x, y, weight, stratum, penalty)
  } else {
    if (is.null(control)) control <<- survival::coxph.control()
    fitter <- if (counting) survival::agreg.fit else survival::coxph.fit
    coefficients <- fitter(
      x, y, stratum, NULL, NULL, control, weight, "breslow", NULL, resid = FALSE
    )$coefficients
  }
  # NA marks a redundant column; NaN marks a failure, and is left for Python to find.
  coefficients[is.na(coefficients) & !is.nan(coefficients)] <- 0
  coefficients
}

ridge_cox <- function(x, y, weight, stratum, penalty) {
  y <- do.call(survival::Surv, unname(split(y, col(y))))
  ridge <- survival::ridge
  strata <- survival::strata
  model <- y ~ ridge(x, theta = penalty, scale = FALSE)
  if (!is.null(stratum)) model <- stats::update(model, . ~ . + strata(stratum))
  survival::coxph(model, weights = weight, ties = "breslow", robust = FALSE)$coefficients
}

# Columns: time, censored, covariates. Gives a row for each basis function: the variable and
# knot of its two factors (NaN for none), and its coefficient.
hare <- function(table, settings, linear, exclude, include) {
  arguments <- list(
    data = quote(table[, 1L]), delta = quote(table[, 2L]),
    cov = quote(table[, -(1:2), drop = FALSE]),
    penalty = settings[1L], maxdim = settings[2L],
    prophaz = settings[3L] > 0, additive = settings[4L] > 0, linear = linear,
    exclude = matrix(exclude, ncol = 2L, byrow = TRUE),
    include = matrix(include, ncol = 2L, byrow = TRUE)
  )
  given <- vapply(arguments, function(value) is.call(value) || isTRUE(value[1L] >= 0), NA)
  here <- environment()
  printed <- utils::capture.output(fit <- do.call(polspline::hare, arguments[given], envir = here))
  if (any(grepl("onvergence", printed))) warning("convergence problems")
  basis <- matrix(fit$fcts, ncol = 6L)
  knots <- matrix(fit$knots, nrow = fit$ncov + 1L)
  knot <- function(variable, index) {
    ifelse(!is.na(variable) & index > 0, knots[cbind(variable + 1, index + 1)], NaN)
  }
  t(cbind(
    basis[, 1L], knot(basis[, 1L], basis[, 2L]), basis[, 3L], knot(basis[, 3L], basis[, 4L]),
    basis[, 5L]
  ))
}

# Columns: time, censored, weight, covariates; the settings are a seed and the times. Gives G by row.
custom <- function(table, settings, model, names) {
  state <- globalenv()$.Random.seed
  on.exit(restore_generator(state))
  set.seed(settings[1L])
  if (is.raw(model)) {
    packed <- unserialize(model)
    model <- packed$model
    absent <- !vapply(names(packed$globals), exists, NA, envir = globalenv())
    if (any(absent)) {
      attach(packed$globals[absent], name = "survbag:globals", warn.conflicts = FALSE)
      on.exit(detach("survbag:globals"), add = TRUE)
    }
  }
  if (is.character(model)) model <- eval(parse(text = model), new.env(parent = globalenv()))
  if (!is.function(model)) stop("the R code must evaluate to a function")
  x <- stats::setNames(as.data.frame(table[, -(1:3), drop = FALSE]), names)
  used <- table[, 3L] > 0
  survival <- as.matrix(model(
    table[used, 1L], table[used, 2L], x[used, , drop = FALSE], table[used, 3L], x, settings[-1L]
  ))
  c(dim(survival), t(survival))
}

restore_generator <- function(state) {
  if (is.null(state)) return(set.seed(NULL))
  assign(".Random.seed", state, globalenv())
  # Drawing nothing loads the state, which compiled callers would otherwise write over.
  sample.int(1L, 0L)
}

# A function with all that it finds in the workspace or in attached packages, which another
# process's R would lack.
pack <- function(model) {
  globals <- list()
  seen <- list()
  visit <- function(f) {
    if (!is.function(f) || is.primitive(f) || any(vapply(seen, identical, NA, f))) return()
    if (!identical(topenv(environment(f)), globalenv())) return()
    seen <<- c(seen, f)
    mentioned <- all.names(as.call(c(quote(list), formals(f), body(f))))
    for (name in setdiff(mentioned, c(names(formals(f)), names(baseenv())))) {
      value <- get0(name, globalenv())
      if (!is.null(value)) globals[[name]] <<- value
      visit(tryCatch(get0(name, environment(f)), error = function(missing) NULL))
    }
  }
  visit(model)
  serialize(list(model = model, globals = globals), NULL)
}

c(
  lapply(list(cox = cox, hare = hare, custom = custom), guarded),
  pack = pack, restore_generator = restore_generator,
  load = function(package) requireNamespace(package, quietly = TRUE)
)
