\name{predict.survbag}
\alias{predict.survbag}
\alias{survfit.survbag}
\alias{concordance.survbag}
\title{Predictions}
\description{
Predicts for new rows. Fits also have methods for riskRegression's \code{predictRisk} and pec's
\code{predictSurvProb} and \code{predictEventProb}, which carry curves past follow-up with a warning.
}
\usage{
\method{predict}{survbag}(object, newdata, type = NULL, ...)
\method{survfit}{survbag}(formula, newdata, ...)
\method{concordance}{survbag}(object, ..., newdata, cause = NULL)
}
\arguments{
\item{object, formula}{A fit.}
\item{newdata}{A data frame. It is required, as a fit keeps no patients.}
\item{type}{From survival models: \code{"risk"} (the default; higher means earlier), \code{"survival"},
  \code{"incidence"}, \code{"cumhaz"}, \code{"time"}, \code{"median"} or \code{"rmean"} (up to
  \code{horizon}). From Cox and \code{hazard_dsa}, also \code{"lp"}, the log hazard ratio; from the
  trees, \code{"band"}; from \code{survival_dsa}, \code{"response"}, the equation's value. From a
  regression, \code{"response"}. From a classifier, \code{"prob"} (the default) or \code{"class"}.}
\item{cause}{One of the competing risks.}
\item{\dots}{The options below, and \code{cause}. For \code{concordance}, those of
  \code{\link[survival]{concordancefit}}.}
}
\value{
A named vector, a factor, or a matrix with a column for each time or class; for bands, a data frame.
\code{survfit} gives survival's own kind of curves, free of every cause, without intervals or numbers at
risk. \code{concordance} gives survival's own result.
}
\section{Options of Curves}{
% options of Cox.predict_survival
\describe{
\item{\code{times = NULL}}{(number or vector) In any order; by default \code{times_}, the training
  data's event times.}
\item{\code{extend = FALSE}}{(logical) Whether to carry each curve's last value past
  \code{last_time_}, the end of the training data's follow-up. Otherwise it is NaN there, with a
  warning, unless it has reached 0.}
\item{\code{given = NULL}}{(number or vector of shape (n_rows,)) Predict for those known to have
  survived beyond this time, which is on the clock of \code{times}. Up to it, survival is 1.}
}
% end of options
}
\section{Options of Bands}{
% options of BaggedSurvivalTrees.predict_survival_band but cause
\describe{
\item{\code{times = NULL}}{}
\item{\code{level = 0.9}}{}
\item{\code{extend = FALSE}}{}
}
% end of options
}
\examples{
fit <- ridge_cox(Surv(time, status) ~ ., survival::veteran)
predict(fit, survival::veteran[1:3, ], type = "survival", times = c(30, 365))
plot(survival::survfit(fit, survival::veteran[1:3, ]))
}
