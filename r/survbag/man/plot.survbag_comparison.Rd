\name{plot.survbag_comparison}
\alias{plot.survbag_comparison}
\alias{as.data.frame.survbag_comparison}
\alias{summary.survbag_comparison}
\title{Tables and Plots of a Comparison}
\description{
For the result of \code{\link{compare_models}} or \code{\link{validate_fits}}. One that is read back by
\code{readRDS} has only its printed form, scores, differences, predictions and subgroups.
}
\usage{
\method{plot}{survbag_comparison}(x, type = c("calibration", "scores", "subgroups",
  "decisions", "error", "risk_groups"), ..., time = NULL, cause = NULL,
  model = NULL, metric = "auc")
\method{as.data.frame}{survbag_comparison}(x, row.names = NULL, optional = FALSE, ...,
  table = "scores")
\method{summary}{survbag_comparison}(object, ...)
}
\arguments{
\item{x, object}{The result.}
\item{type}{The smooth calibration curve; a forest plot of one \code{metric} by model, or by subgroup;
  decision curves; the Brier score over time; or the observed curves of risk groups.}
\item{time, cause, model, metric}{Which to show. The default time is the last.}
\item{table}{\code{"scores"}, \code{"differences"}, \code{"predictions"}, \code{"subgroups"},
  \code{"calibration"}, \code{"calibration_curve"}, \code{"risk_groups"}, \code{"net_benefit"},
  \code{"decisions"} or \code{"prediction_error"}.}
\item{row.names, optional}{Not used.}
\item{\dots}{Graphical parameters; a table's \code{time}, \code{cause}, \code{model}, \code{n_groups},
  \code{thresholds}, \code{reference} or \code{by}; or the summary's \code{reference} and \code{cause}.}
}
\value{
A data frame, which a plot gives invisibly; or lines of text.
}
\examples{
result <- compare_models(ridge_cox(), Surv(time, status) ~ ., survival::veteran, times = 90)
plot(result)
as.data.frame(result, table = "decisions", thresholds = c(0.3, 0.5))
}
