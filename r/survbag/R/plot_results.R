# Plots of comparisons, instability and explanations. Each returns what it drew.

plot.survbag_comparison <- function(x, type = c("calibration", "scores", "subgroups", "decisions",
                                                "error", "risk_groups"),
                                    ..., time = NULL, cause = NULL, model = NULL, metric = "auc") {
  type <- match.arg(type)
  of_model <- function(table) if (is.null(model)) table else table[table$model %in% model, ]
  at_time <- function(table) one_metric(of_model(table), metric, time, cause, x)
  invisible(switch(type,
    calibration = plot_calibration(of_model(ask(x, "calibration_curve", time = time, cause = cause)), ...),
    scores = plot_forest(at_time(x$scores), ...),
    subgroups = plot_forest(at_time(as.data.frame(x, table = "subgroups")), ...),
    decisions = plot_decisions(ask(x, "net_benefit", time = time, cause = cause), ...),
    error = plot_error(ask(x, "prediction_error", cause = cause), ...),
    risk_groups = plot_risk_groups(ask(x, "risk_groups", model = model, cause = cause), ...)
  ))
}

one_metric <- function(table, metric, time, cause, result) {
  table <- table[table$metric == match.arg(metric, unique(table$metric)), ]
  if (!is.null(cause) && !is.null(table$cause)) table <- table[table$cause == cause, ]
  time <- if (is.null(time)) max(result$times) else in_unit(list(time = time), result$unit)$time
  table <- table[is.infinite(table$time) | abs(table$time - time) <= 1e-5 * time, ]
  if (!nrow(table)) stop("That model, cause or time was not scored.", call. = FALSE)
  table
}

plot_forest <- function(table, ...) {
  labels <- do.call(paste, c(table[intersect(c("cause", "subgroup", "model"), names(table))], sep = ": "))
  label <- paste0(table$metric[1L], if (is.finite(table$time[1L])) paste(" at", format(table$time[1L])))
  plot_dots(table$estimate, labels, table$lower, table$upper, list(xlab = paste(label, "(95% interval)")), ...)
  table
}

plot_calibration <- function(table, ...) {
  curves <- split(table, factor(table$model, unique(table$model)))
  limits <- range(0, table$predicted, table$observed, finite = TRUE)
  draw(graphics::plot, list(
    x = NA, xlim = limits, ylim = limits, xlab = "Predicted risk, with its histogram",
    ylab = "Observed risk (95% band)"
  ), ...)
  graphics::abline(0, 1, lty = 3)
  for (j in seq_along(curves)) {
    curve <- curves[[j]]
    shade(curve$predicted, curve$lower, curve$upper, j)
    graphics::lines(curve$predicted, curve$observed, col = j, type = if (nrow(curve) > 1L) "l" else "p")
    graphics::segments(curve$predicted, 0, y1 = curve$share / max(curve$share) * limits[2L] / 12, col = j)
  }
  graphics::legend("topleft", names(curves), lty = 1, col = seq_along(curves), bty = "n")
  table
}

plot_decisions <- function(table, ...) {
  top <- max(table[-1L], na.rm = TRUE)
  plot_lines(table[[1L]], table[-1L], "topright", list(
    ylim = c(-top / 10, top), xlab = "Threshold of risk", ylab = "Net benefit"
  ), ...)
  graphics::abline(h = 0, lty = 3)
  table
}

plot_error <- function(table, ...) {
  plot_lines(table[[1L]], table[-1L], "bottomright", list(xlab = "Time", ylab = "Brier score"), ...)
  table
}

plot_risk_groups <- function(table, ...) {
  quantity <- intersect(c("survival", "incidence"), names(table))
  groups <- split(table, table$group)
  draw(graphics::plot, list(
    x = NA, xlim = range(table$time), ylim = 0:1, xlab = "Time",
    ylab = paste("Observed", quantity, "(95% band)")
  ), ...)
  for (j in seq_along(groups)) {
    group <- groups[[j]]
    shade_steps(group$time, group$lower, group$upper, j)
    graphics::lines(group$time, group[[quantity]], type = "s", col = j)
    graphics::points(group$time[group$censored > 0], group[[quantity]][group$censored > 0], pch = 3, col = j)
  }
  corner <- if (quantity == "survival") "topright" else "topleft"
  graphics::legend(corner, paste("Risk group", names(groups)), lty = 1, col = seq_along(groups), bty = "n")
  table
}

# Beyond this many, more points only darken the plot.
MOST_POINTS <- 20000

plot.survbag_instability <- function(x, type = c("predictions", "mape", "classification"), ...,
                                     threshold, new = FALSE) {
  type <- match.arg(type)
  table <- as.data.frame(x, new = new)
  look <- list(x = table$risk, pch = 20, xlab = "Risk, by the original fit")
  if (type == "mape") {
    draw(graphics::plot, c(look, list(y = table$mape, ylab = "Mean absolute difference of the refits")), ...)
  } else if (type == "classification") {
    table <- instability_table(x, type, threshold = threshold, new = new)
    draw(graphics::plot, c(look, list(y = table$changed, ylab = "Share of refits across the threshold")), ...)
    graphics::abline(v = threshold, lty = 3)
  } else {
    refits <- utils::head(unlist(instability_table(x, "refits", new = new), use.names = FALSE), max(MOST_POINTS, nrow(table)))
    look[c("x", "y", "pch", "col")] <- list(rep_len(table$risk, length(refits)), refits, ".", "grey50")
    draw(graphics::plot, c(look, list(ylab = "Risk, by the refits, with 95% of them")), ...)
    graphics::abline(0, 1)
    for (end in table[c("lower", "upper")]) graphics::lines(stats::lowess(table$risk, end, 0.2), lty = 2)
  }
  invisible(table)
}

plot.survbag_explanation <- function(x, row = 1, top = 10, ...) {
  if (is.na(x$prediction[row])) stop("That row has no prediction.", call. = FALSE)
  steps <- unlist(x$contributions[row, , drop = FALSE])
  steps <- steps[order(-abs(steps))]
  if (length(steps) > top) steps <- c(steps[seq_len(top)], `(others)` = sum(steps[-seq_len(top)]))
  ends <- x$reference + cumsum(steps)
  plot_dots(unname(ends), names(steps), NULL, NULL, list(xlim = x$reference, xlab = x$quantity), ...)
  graphics::segments(ends - steps, rev(seq_along(steps)), ends, lwd = 4, col = ifelse(steps > 0, 2, 4))
  graphics::abline(v = x$reference, lty = 3)
  invisible(steps)
}
