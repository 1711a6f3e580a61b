# A fitted polynomial as a function in base R: the lines of its equation, after checks of the
# columns. Names and levels stay data.

as_r_function <- function(object) {
  member(object, "polynomial_", "polynomial")
  polynomial <- invoke(python("export"), "polynomial", python_model(object))
  columns <- lapply(polynomial$columns, read_column, polynomial$unknown)
  names(columns) <- vapply(polynomial$columns, `[[`, "", "name")
  checks <- lapply(polynomial$factors, function(factor) {
    bquote(check(eval(quote(.(safe_code(factor$value)[[1L]])), columns, baseenv()), .(factor$levels)))
  })
  outputs <- lapply(polynomial$outputs, function(name) bquote(rep_len(lines[[.(name)]], nrow(newdata))))
  body <- bquote(splice = TRUE, {
    # So that a code of 100000 is compared with its level as that, and not as 1e+05.
    settings <- options(scipen = 99)
    on.exit(options(settings))
    column <- function(name) {
      if (!name %in% names(newdata)) stop("newdata has no column '", name, "'.")
      value <- newdata[[name]]
      if (inherits(value, "difftime")) as.numeric(value, units = "days") else value
    }
    number <- function(value) as.numeric(if (is.factor(value)) as.character(value) else value)
    text <- function(value, missing, unknown = NULL, trusted = NULL) {
      if (!is.factor(value) && !is.character(value)) return(value)
      value <- trimws(value)
      if (!is.null(unknown)) missing <- c(missing, setdiff(grep(unknown, value, perl = TRUE, value = TRUE), trusted))
      replace(value, value %in% missing, NA)
    }
    check <- function(value, levels) {
      unseen <- unique(value[!is.na(value)])
      for (level in levels) unseen <- unseen[unseen != level]
      if (length(unseen)) stop("Levels that were not seen in fitting: ", toString(unseen))
    }
    columns <- list(..(columns))
    ..(checks)
    lines <- list2env(columns, parent = baseenv())
    eval(quote(.(as.call(c(quote(`{`), safe_code(polynomial$lines))))), lines)
    value <- matrix(c(..(outputs)), nrow(newdata), dimnames = list(rownames(newdata), NULL))
    if (ncol(value) == 1) stats::setNames(value[, 1], rownames(newdata)) else value
  })
  as.function(c(alist(newdata = ), body), baseenv())
}

read_column <- function(coding, unknown) {
  value <- call("column", coding$name)
  if (coding$is_number) return(call("number", value))
  missing <- c("", unlist(coding$missing))
  if (is.null(coding$trusted)) call("text", value, missing) else call("text", value, missing, unknown, coding$trusted)
}

# The calls that equations are written with. A file from elsewhere must not smuggle in others.
EQUATION_CALLS <- c(
  "(", "+", "-", "*", "/", "^", "%%", "%/%", "%in%", ":", "==", "!=", "<", "<=", ">", ">=", "&",
  "|", "!", "c", "I", "log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "pmin", "pmax",
  "is.na", "as.numeric", "factor", "as.factor", "relevel", "ifelse", "as.integer", "round", "seq",
  "cut", "match", "held", "<-", "function"
)

safe_code <- function(text) {
  code <- as.list(parse(text = text, keep.source = FALSE, encoding = "UTF-8"))
  waiting <- Filter(is.call, code)
  while (length(waiting)) {
    unknown <- setdiff(vapply(waiting, function(call) deparse1(call[[1L]]), ""), EQUATION_CALLS)
    if (length(unknown)) stop("Cannot export a call to ", unknown[1L], ".", call. = FALSE)
    waiting <- Filter(is.call, unlist(lapply(waiting, as.list), recursive = FALSE))
  }
  code
}
