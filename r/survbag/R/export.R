# A fitted polynomial as a function in base R. It is built from language objects, never from
# pasted text, so that names and levels stay data.

as_r_function <- function(object) {
  member(object, "polynomial_", "polynomial")
  polynomial <- python("export")$polynomial(python_model(object))
  numbered <- polynomial$numbered
  names(numbered) <- vapply(names(numbered), function(text) deparse1(str2lang(text)), "")
  inputs <- lapply(polynomial$parts, function(parts) {
    Reduce(function(a, b) call("*", a, b), lapply(parts, read_part, numbered))
  })
  absent <- as.logical(unlist(polynomial$is_missing))
  inputs[absent] <- lapply(inputs[absent], function(input) call("is.na", input))
  columns <- lapply(polynomial$columns, as.vector)
  # A matrix inside a function would lose its shape when written as source.
  spell <- function(values) call("matrix", as.vector(values), nrow(values))
  rotation <- list()
  if (!is.null(polynomial$rotation)) {
    rotation <- list(bquote(x <- x %*% .(spell(polynomial$rotation))))
  }
  body <- bquote(splice = TRUE, {
    column <- function(name) {
      if (!name %in% names(newdata)) stop("newdata has no column '", name, "'.")
      value <- newdata[[name]]
      if (inherits(value, "difftime")) as.numeric(value, units = "days") else value
    }
    code <- function(value, levels) {
      label <- if (is.numeric(value)) sprintf("%.15g", value) else trimws(value)
      label[is.na(value) | label %in% setdiff(.(MISSING_LABELS), levels)] <- NA
      unseen <- setdiff(label, c(levels, NA))
      if (length(unseen)) stop("Levels that were not seen in fitting: ", toString(unseen))
      match(label, levels)
    }
    number <- function(value) as.numeric(if (is.factor(value)) as.character(value) else value)
    x <- matrix(as.numeric(c(..(inputs))), nrow(newdata), .(length(inputs)))
    each <- function(values) rep(values, each = nrow(x))
    x[is.na(x)] <- each(.(columns$fill))[is.na(x)]
    x[] <- pmin(pmax(x, each(.(columns$low))), each(.(columns$high)))
    x <- (x - each(.(columns$shift))) / each(.(columns$scale))
    ..(rotation)
    terms <- .(spell(polynomial$terms))
    coefficients <- .(spell(polynomial$coef))
    value <- matrix(0, nrow(x), ncol(coefficients), dimnames = list(rownames(newdata), NULL))
    for (i in seq_len(nrow(terms))) {
      product <- rep(1, nrow(x))
      for (j in terms[i, terms[i, ] > 0]) product <- product * x[, j]
      value <- value + outer(product, coefficients[i, ])
    }
    if (ncol(value) == 1) stats::setNames(value[, 1], rownames(newdata)) else value
  })
  as.function(c(alist(newdata = ), body), baseenv())
}

MISSING_LABELS <- c("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")

# The calls that Python's formulas know. A file from elsewhere must not smuggle in others.
FORMULA_CALLS <- c(
  "(", "+", "-", "*", "/", "^", "%%", "%/%", "%in%", ":", "==", "!=", "<", "<=", ">", ">=", "&",
  "|", "!", "c", "I", "log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "pmin", "pmax",
  "is.na", "as.numeric", "factor", "as.factor", "relevel", "ifelse", "as.integer", "round", "seq"
)

# One factor of a column: a number, or the indicator of a level.
read_part <- function(part, numbered) {
  value <- call("column", part$name)
  if (part$computed) value <- rewrite(str2lang(part$name), numbered, part$learnt)
  if (part$level == 0) return(call("number", value))
  call("(", call("==", call("code", value, part$levels), part$level))
}

# Makes an expression of the formula read newdata alone, and not depend on the levels found there.
rewrite <- function(expression, numbered, learnt = list()) {
  if (is.name(expression)) return(call("column", as.character(expression)))
  if (!is.call(expression)) return(expression)
  name <- sub("^[[:alnum:].]+::", "", deparse1(expression[[1L]]))
  inner <- function(argument) rewrite(argument, numbered, learnt)
  if (name %in% names(LEARNING_CALLS)) return(fix_call(name, expression, learnt, inner))
  if (!name %in% FORMULA_CALLS) stop("Cannot export a call to ", name, ".", call. = FALSE)
  levels <- numbered[[deparse1(expression)]]
  trusted <- lapply(expression[-1L], look_up, by_text = learnt$trusted)
  side <- if (name %in% c("==", "!=", "%in%")) which(lengths(trusted) > 0)
  expression[[1L]] <- as.name(name)
  expression[-1L] <- lapply(expression[-1L], inner)
  if (!is.null(levels)) return(call("code", expression[[2L]], levels))
  if (length(side) == 1) {
    return(unless_unknown(expression, expression[[side + 1L]], trusted[[side]], learnt$unknown))
  }
  if (name == "relevel") return(match.call(stats::relevel, expression)$x)
  if (name %in% c("factor", "as.factor") && length(expression) == 2L) return(expression[[2L]])
  expression
}
