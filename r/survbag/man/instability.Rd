\name{instability}
\alias{instability}
\alias{plot.survbag_instability}
\alias{as.data.frame.survbag_instability}
\title{Instability and Optimism, by Refitting on Bootstraps}
\description{
Refits a whole procedure, with its tuning, to see how its risks vary and how far its scores flatter.
}
\usage{
instability(model, formula, data, time, ..., newdata = NULL, weights, counts,
  groups, subset)
\method{plot}{survbag_instability}(x, type = c("predictions", "mape", "classification"),
  ..., threshold, new = FALSE)
\method{as.data.frame}{survbag_instability}(x, row.names = NULL, optional = FALSE, ...,
  table = "predictions")
}
\arguments{
\item{model}{A fit, or settings such as \code{ridge_cox()}.}
\item{formula, data, weights, counts, groups, subset}{As in \code{\link{survival_dsa}}. Without a formula,
  a fit brings these from its call, all but the data.}
\item{time}{Risks are chances of an event by this time.}
\item{newdata}{Further rows to predict for.}
\item{x}{The result.}
\item{type}{The refits' risks, their mean absolute difference, or the share of them across
  \code{threshold}; each against the original risk.}
\item{threshold}{A risk at which one would act.}
\item{new}{Whether to describe \code{newdata}.}
\item{table}{\code{"predictions"}, \code{"scores"}, \code{"intervals"} (at a \code{level}),
  \code{"classification"} (at a \code{threshold}) or \code{"refits"}.}
\item{row.names, optional}{Not used.}
\item{\dots}{The options below; graphical parameters; or a table's options.}
}
\value{
A list with the data frames \code{predictions}, \code{scores} and any \code{new_predictions}.
}
\section{Options}{
% options of instability but time new
\describe{
\item{\code{cause = NULL}}{(label) Which of competing risks to predict.}
\item{\code{given = NULL}}{(number) Predict for those who outlive this time, and score only them.}
\item{\code{n_refits = 200}}{(whole number)}
\item{\code{censoring = "adaptive"}}{(string or censoring model) The model behind the scores'
  weights, as in \code{compare_models}.}
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
\item{\code{random_state = NULL}}{(whole number) Seeds the bootstraps, and the model if it has no
  seed of its own.}
\item{\code{n_jobs = NULL}}{(whole number) How many refits to run at once; by default one on each
  core. No result depends on it.}
}
% end of options
}
\examples{
instability(ridge_cox(), Surv(time, status) ~ ., survival::veteran, 90, n_refits = 20)
}
