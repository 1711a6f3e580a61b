# The calls of an exported formula that depend on the training rows, with what they learnt there.

# Their arguments, in R's order.
LEARNING_CALLS <- list(
  ns = function(x, df, knots, intercept, Boundary.knots) NULL,
  bs = function(x, df, knots, degree, intercept, Boundary.knots) NULL,
  rcs = function(x, parms) NULL,
  poly = function(x, degree, raw) NULL,
  scale = function(x, center, scale) NULL,
  cut = function(x, breaks, labels, include.lowest, right, dig.lab, ordered_result) NULL
)
SETTINGS <- c("degree", "intercept", "raw", "labels", "include.lowest", "right", "dig.lab")

# Python and R may space or quote the same expression differently.
look_up <- function(by_text, expression) {
  texts <- vapply(names(by_text), function(text) deparse1(str2lang(text)), "")
  if (deparse1(expression) %in% texts) by_text[[match(deparse1(expression), texts)]]
}

# One column of such a call. `inner` rewrites its arguments.
fix_call <- function(name, expression, part, inner) {
  learnt <- as.numeric(look_up(part$constants, expression))
  arguments <- as.list(match.call(LEARNING_CALLS[[name]], expression))
  x <- call("number", inner(arguments$x))
  settings <- lapply(arguments[intersect(names(arguments), SETTINGS)], function(value) {
    switch(deparse1(value), T = TRUE, F = FALSE, inner(value))
  })
  ends <- c(1, length(learnt))
  switch(name,
    scale = bquote((.(x) - .(learnt[1])) / .(learnt[2])),
    cut = bquote(cut(.(x), .(learnt), ..(settings)), splice = TRUE),
    poly = fix_poly(x, learnt, part$column),
    rcs = fix_rcs(x, learnt, part$column),
    # A knot is appended because splines cannot be computed for missing values alone.
    bquote(splice = TRUE, suppressWarnings(.(call("::", quote(splines), as.name(name)))(
      c(.(x), .(learnt[1])),
      knots = .(learnt[-ends]), Boundary.knots = .(learnt[ends]), ..(settings)
    ))[seq_len(nrow(newdata)), .(part$column)])
  )
}

fix_poly <- function(x, steps, column) {
  if (!length(steps)) return(bquote(.(x)^.(column)))
  centres <- seq_len(length(steps) %/% 2)
  coefs <- call("list", alpha = steps[centres], norm2 = c(1, cumprod(steps[-centres]^2)))
  bquote(stats::poly(.(x), degree = .(length(centres)), coefs = .(coefs))[, .(column)])
}

fix_rcs <- function(x, knots, column) {
  if (column == 1) return(x)
  used <- knots[c(column - 1, length(knots) - 1, length(knots))]
  share <- (used[3] - used[1]) / (used[3] - used[2])
  weights <- c(1, -share, share - 1) / diff(range(knots))^2
  bquote(drop(pmax(outer(.(x), .(used), "-"), 0)^3 %*% .(weights)))
}

# As in Python, a comparison is missing where its column says "unknown".
unless_unknown <- function(comparison, operand, trusted, pattern) {
  bquote(ifelse(
    grepl(.(pattern), trimws(.(operand)), perl = TRUE) & !trimws(.(operand)) %in% .(trusted),
    NA, .(comparison)
  ))
}
