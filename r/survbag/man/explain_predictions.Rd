\name{explain_predictions}
\alias{explain_predictions}
\alias{equation}
\alias{plot.survbag_explanation}
\alias{as.data.frame.survbag_explanation}
\title{Explain Predictions, or Print the Equation}
\description{
\code{explain_predictions} splits each row's prediction among the variables, by Shapley values.
\code{equation} writes out a Cox or D/S/A model, as lines to follow by hand or to run in R.
}
\usage{
explain_predictions(object, newdata, ...)
equation(object, ...)
\method{plot}{survbag_explanation}(x, row = 1, top = 10, ...)
\method{as.data.frame}{survbag_explanation}(x, row.names = NULL, optional = FALSE, ...)
}
\arguments{
\item{object}{A fit.}
\item{newdata}{A data frame.}
\item{x}{An explanation.}
\item{row, top}{The patient to draw, by name or number, and how many variables.}
\item{row.names, optional}{Not used.}
\item{\dots}{The options below, or graphical parameters.}
}
\value{
A list in which \code{reference} plus a row of \code{contributions} is its \code{prediction}; or lines of
text.
}
\section{Options of explain_predictions}{
% options of Cox.explain
\describe{
\item{\code{time = NULL}}{(number) Explain the chance of an event by this time, which is 1 -
  survival. By default the risk score of \code{predict} is explained.}
\item{\code{cause = NULL}}{(label) Explain this cause's incidence, or its risk score.}
\item{\code{given = NULL}}{(number) Explain the chance for those who are free of events at this
  time, such as an age.}
\item{\code{background = NULL}}{(data frame or vector) Rows to compare with, each in turn. By
  default there is one typical patient, with the training data's median of each number and the
  commonest level of each factor.}
\item{\code{extend = FALSE}}{(logical) As in \code{predict_survival}.}
\item{\code{n_orders = NULL}}{(whole number) Where there are too many variables to try every subset,
  the number of random orders in which they are added. By default it falls as the variables grow in
  number.}
\item{\code{random_state = 0}}{(whole number) Seeds those orders.}
}
% end of options
}
\section{Options of equation}{
% options of Cox.equation
\describe{
\item{\code{times = NULL}}{(number or vector) When to predict; by default a few round times within
  follow-up.}
\item{\code{cause = NULL}}{(label) Give only this competing cause's cumulative hazard. Without it,
  every cause's is given at every step, as the incidences need.}
\item{\code{digits = 7}}{(whole number) Significant digits. Numbers that nearly cancel get more.}
}
% end of options
}
\examples{
fit <- ridge_cox(Surv(time, status) ~ karno + age, survival::veteran)
plot(explain_predictions(fit, survival::veteran[1, ], time = 90))
equation(fit, times = 90)
}
