# Plots in base graphics, so that they go to any of R's devices. Each returns what it drew.

plot.survbag <- function(x, type = c("importance", "risk", "curves", "survival"), newdata,
                         top = if (type == "curves") 6 else 20, ...) {
  type <- match.arg(type)
  invisible(switch(type,
    importance = plot_importance(utils::head(importance_table(x), top), ...),
    risk = plot_risk(member(x, "cv_risk_", "cross-validated risk"), ...),
    curves = plot_curves(x, top, ...),
    survival = plot_survival(predict(x, newdata, type = "survival"), ...)
  ))
}

# Calls a plotting function with defaults that the user's arguments override.
draw <- function(.plot, .defaults, ...) do.call(.plot, utils::modifyList(.defaults, list(...)))

plot_importance <- function(table, ...) {
  shown <- table[rev(seq_len(nrow(table))), , drop = FALSE]
  limits <- range(0, shown$importance, shown$lower, shown$upper, finite = TRUE)
  draw(graphics::dotchart, list(
    x = shown$importance, labels = rownames(shown), xlim = limits, xlab = "Importance", pch = 19
  ), ...)
  if (!is.null(shown$lower)) {
    graphics::segments(shown$lower, seq_len(nrow(shown)), shown$upper)
  }
  table
}

plot_risk <- function(risk, ...) {
  orders <- seq_len(ncol(risk))
  draw(graphics::matplot, list(
    x = as.numeric(rownames(risk)), y = risk, type = "b", lty = 1, pch = 19, col = orders,
    xlab = "Size", ylab = "Cross-validated risk"
  ), ...)
  graphics::legend("top", paste("Order", colnames(risk)), lty = 1, col = orders, bty = "n")
  risk
}

plot_curves <- function(object, top, ...) {
  design <- member(object, "design_")
  features <- as.character(design$features)
  table <- importance_table(object)
  table <- table[rownames(table) %in% features, , drop = FALSE]
  variables <- utils::head(rownames(table), min(top, max(1, sum(table$importance > 0))))
  curves <- lapply(stats::setNames(nm = variables), function(variable) {
    as.matrix(member(object, "importance_curve", "importance curves", variable))
  })
  settings <- graphics::par(mfrow = rev(grDevices::n2mfrow(length(curves))), mar = c(4, 4, 1, 1))
  on.exit(graphics::par(settings))
  for (variable in variables) {
    curve <- curves[[variable]]
    is_factor <- design$n_levels[match(variable, features)] > 0
    at <- if (is_factor) seq_len(nrow(curve)) else as.numeric(rownames(curve))
    draw(graphics::matplot, list(
      x = at, y = curve, type = if (is_factor) "p" else "l", lty = 1, pch = 19,
      xaxt = if (is_factor) "n" else "s", ylim = range(unlist(curves)),
      xlab = variable, ylab = "Change in prediction"
    ), ...)
    if (is_factor) graphics::axis(1, at, rownames(curve))
    if (ncol(curve) > 1L && variable == variables[[1L]]) {
      graphics::legend("topleft", colnames(curve), lty = 1, col = 1:6, bty = "n")
    }
  }
  curves
}

plot_survival <- function(survival, ...) {
  rows <- seq_len(nrow(survival))
  draw(graphics::matplot, list(
    x = c(0, as.numeric(colnames(survival))), y = rbind(1, t(survival)), type = "s", lty = 1,
    col = rows, ylim = 0:1, xlab = "Time", ylab = "Survival"
  ), ...)
  if (length(rows) <= 8) {
    graphics::legend("topright", rownames(survival), lty = 1, col = rows, bty = "n")
  }
  survival
}
