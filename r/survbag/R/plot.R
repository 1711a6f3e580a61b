# Plots in base graphics, so that they go to any of R's devices. Each returns what it drew.

plot.survbag <- function(x, type = c("importance", "risk", "curves", "survival", "incidence",
                                     "band", "stability", "dependence", "hazard_ratios"),
                         newdata, top = if (type == "curves") 6 else 20, ..., variable = NULL,
                         cause = NULL, times = NULL) {
  type <- match.arg(type)
  by_cause <- function(f, ...) do.call(f, c(list(quote(x), ...), cause = cause))
  invisible(switch(type,
    importance = plot_importance(utils::head(by_cause(importance_table), top), ...),
    risk = plot_risk(member(x, "cv_risk_", "cross-validated risk", model = model_of(x, cause)), ...),
    curves = plot_curves(x, top, cause, ...),
    survival = plot_steps(predict(x, newdata, "survival", times = times), 1, "Survival", ...),
    incidence = plot_steps(
      predict(x, newdata, "incidence", times = times, cause = cause), 0,
      paste(c("Incidence", cause), collapse = " of "), ...
    ),
    band = plot_band(predict(x, newdata, "band", times = times, cause = cause), ...),
    stability = plot_stability(utils::head(stability_table(x, cause = cause), top), ...),
    dependence = plot_dependence(
      partial_dependence(x, newdata, variable, times = times, cause = cause), cause, ...
    ),
    hazard_ratios = plot_hazard_ratios(hazard_ratios(x, variable, cause = cause), ...)
  ))
}

plot.survbag_censoring_diagnostics <- function(x, ...) {
  table <- x$survival
  plot_lines(table[[1L]], table[-1L], "bottomleft", list(
    type = "s", ylim = 0:1, xlab = "Time", ylab = "Chance of being uncensored, by quantile"
  ), ...)
  invisible(table)
}

# Calls a plotting function with defaults that the user's arguments override.
draw <- function(.plot, .defaults, ...) do.call(.plot, utils::modifyList(.defaults, list(...)))

# A line for each column of y or, where x is not numbers, points.
plot_lines <- function(.x, .y, .legend, .defaults, ...) {
  y <- as.matrix(.y)
  at <- if (is.numeric(.x)) .x else seq_along(.x)
  look <- list(x = at, y = y, type = "l", lty = 1, pch = 19, col = seq_len(ncol(y)))
  if (!is.numeric(.x)) look[c("type", "xaxt", "xlim")] <- list("p", "n", range(at) + c(-0.5, 0.5))
  look <- utils::modifyList(utils::modifyList(look, .defaults), list(...))
  do.call(graphics::matplot, look)
  if (!is.numeric(.x)) graphics::axis(1, at, .x)
  if (ncol(y) %in% 2:8 && !is.null(.legend)) {
    graphics::legend(.legend, colnames(y), lty = look$lty, col = look$col, bty = "n")
  }
  look
}

shade <- function(x, lower, upper, colour) {
  known <- is.finite(lower) & is.finite(upper)
  graphics::polygon(
    c(x[known], rev(x[known])), c(lower[known], rev(upper[known])),
    col = grDevices::adjustcolor(colour, 0.15), border = NA
  )
}

shade_steps <- function(x, lower, upper, colour) {
  step <- function(y) rep(y, each = 2L)[-2L * length(y)]
  shade(rep(x, each = 2L)[-1L], step(lower), step(upper), colour)
}

# Dots, the first on top, with any intervals.
plot_dots <- function(.values, .labels, .lower, .upper, .defaults, ...) {
  limits <- range(.defaults$xlim, .values, .lower, .upper, finite = TRUE)
  look <- list(x = rev(.values), labels = rev(.labels), pch = 19)
  draw(graphics::dotchart, c(look, replace(.defaults, "xlim", list(limits))), ...)
  if (!is.null(.lower)) graphics::segments(rev(.lower), seq_along(.values), rev(.upper))
}

plot_importance <- function(table, ...) {
  plot_dots(table$importance, rownames(table), table$lower, table$upper,
    list(xlim = 0, xlab = "Importance"), ...
  )
  table
}

plot_stability <- function(table, ...) {
  plot_dots(table$resamples, rownames(table), NULL, NULL,
    list(xlim = 0:1, xlab = "Share of the resamples"), ...
  )
  table
}

plot_risk <- function(risk, ...) {
  shown <- as.matrix(risk)
  sizes <- if (is.matrix(risk)) as.numeric(rownames(risk)) else names(risk)
  if (is.matrix(risk)) colnames(shown) <- paste("Order", colnames(risk))
  plot_lines(sizes, shown, "top", list(
    type = if (is.matrix(risk)) "b" else "p", xlab = if (is.matrix(risk)) "Size" else "",
    ylab = "Cross-validated risk"
  ), ...)
  risk
}

plot_curves <- function(object, top, cause, ...) {
  model <- model_of(object, cause)
  features <- as.character(invoke(model, "design_.features"))
  n_levels <- invoke(model, "design_.n_levels")
  table <- as.data.frame(invoke(model, "importance"))
  table <- table[rownames(table) %in% features, , drop = FALSE]
  variables <- utils::head(rownames(table), min(top, max(1, sum(table$importance > 0))))
  curves <- lapply(stats::setNames(nm = variables), function(variable) {
    as.matrix(member(object, "importance_curve", "importance curves", variable, model = model))
  })
  settings <- graphics::par(mfrow = rev(grDevices::n2mfrow(length(curves))), mar = c(4, 4, 1, 1))
  on.exit(graphics::par(settings))
  for (variable in variables) {
    at <- rownames(curves[[variable]])
    if (n_levels[match(variable, features)] == 0) at <- as.numeric(at)
    plot_lines(at, curves[[variable]], if (variable == variables[[1L]]) "topleft", list(
      ylim = range(unlist(curves)), xlab = variable, ylab = "Change in prediction"
    ), ...)
  }
  curves
}

plot_steps <- function(curves, start, label, ...) {
  plot_lines(
    c(0, as.numeric(colnames(curves))), rbind(start, t(curves)),
    if (start) "topright" else "topleft",
    list(type = "s", ylim = 0:1, xlab = "Time", ylab = label), ...
  )
  curves
}

# One column of a long table as a matrix, with a column for each value of `by`.
widen <- function(values, by) do.call(cbind, split(values, factor(by, unique(by))))

plot_band <- function(band, ...) {
  parts <- lapply(band[c("survival", "lower", "upper")], widen, band$row)
  time <- band$time[band$row == band$row[1L]]
  look <- plot_lines(time, parts$survival, "topright", list(
    type = "s", ylim = 0:1, xlab = "Time", ylab = "Survival, with its band"
  ), ...)
  colours <- rep_len(look$col, ncol(parts$lower))
  for (j in seq_along(colours)) {
    shade_steps(time, parts$lower[, j], parts$upper[, j], colours[j])
  }
  band
}

plot_dependence <- function(table, cause, ...) {
  label <- if (names(table)[2L] == "risk") "risk score" else if (is.null(cause)) "survival" else "incidence"
  plot_lines(table[[1L]], table[-1L], "topright", list(
    xlab = names(table)[1L], ylab = paste("Mean", label)
  ), ...)
  table
}

plot_hazard_ratios <- function(table, ...) {
  if (is.null(table$stop)) {
    look <- list(xlim = 1, log = "x", xlab = "Hazard ratio, with any 95% interval")
    plot_dots(table$hazard_ratio, table$term, table$lower, table$upper, look, ...)
    graphics::abline(v = 1, lty = 3)
    return(table)
  }
  period <- paste("Time", signif(table$start, 3), "to", signif(table$stop, 3))
  parts <- lapply(table[c("hazard_ratio", "lower", "upper")], widen, period)
  values <- table[period == period[1L], 1L]
  look <- plot_lines(values, parts$hazard_ratio, "top", list(
    log = "y", ylim = range(1, unlist(parts), finite = TRUE), xlab = names(table)[1L],
    ylab = "Hazard ratio, with 95% of the resamples"
  ), ...)
  graphics::abline(h = 1, lty = 3)
  colours <- rep_len(look$col, ncol(parts$lower))
  for (j in seq_along(colours)) {
    if (is.numeric(values)) {
      shade(values, parts$lower[, j], parts$upper[, j], colours[j])
    } else {
      graphics::segments(look$x, parts$lower[, j], y1 = parts$upper[, j], col = colours[j])
    }
  }
  table
}
