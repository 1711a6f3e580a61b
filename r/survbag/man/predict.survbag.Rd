\name{predict.survbag}
\alias{predict.survbag}
\alias{print.survbag}
\alias{summary.survbag}
\alias{print.summary.survbag}
\alias{coef.survbag}
\alias{residuals.survbag}
\alias{formula.survbag}
\alias{plot.survbag}
\alias{importance_table}
\alias{python_model}
\title{Methods for Fitted Models}
\description{
Predict from, describe and plot a fit. Fits also have methods for \code{pec::predictSurvProb} and
\code{riskRegression::predictRisk}, so \code{pec::pec} and \code{riskRegression::Score} accept them.
}
\usage{
\method{predict}{survbag}(object, newdata, type = NULL, ...)
\method{print}{survbag}(x, ...)
\method{summary}{survbag}(object, ...)
\method{coef}{survbag}(object, ...)
\method{residuals}{survbag}(object, ...)
\method{formula}{survbag}(x, ...)
\method{plot}{survbag}(x, type = c("importance", "risk", "curves", "survival"), newdata,
     top = if (type == "curves") 6 else 20, ...)
importance_table(object, ...)
python_model(object)
}
\arguments{
\item{object, x}{A fit from \code{\link{survival_dsa}} or its relatives.}
\item{newdata}{A data frame. It is required, as a fit keeps no covariate rows.}
\item{type}{For predictions from survival models: \code{"risk"} (the default; higher means earlier),
  \code{"survival"}, \code{"incidence"}, \code{"cumhaz"},
  \code{"time"}, \code{"median"}, \code{"rmean"} or, for D/S/A,
  \code{"response"}, the polynomial's value. From a regression, \code{"response"}. From a classifier,
  \code{"prob"} (the default) or \code{"class"}.

  For plots: the variables' importance; D/S/A's cross-validated risk or importance curves; or the
  survival curves of \code{newdata}.}
\item{top}{How many variables to draw.}
\item{\dots}{For \code{predict}, \code{times} (curves) or \code{horizon} (restricted means),
  and with competing risks \code{cause}.
  Past the end of follow-up the result is \code{NaN}, unless \code{extend = TRUE}. For
  \code{plot}, graphical parameters.}
}
\value{
\code{predict} gives a named vector, a factor, or a matrix with a column for each time or class.
\code{coef} and \code{residuals} give vectors (matrices for three or more classes), and exist
for D/S/A only. \code{summary} gives a list of \code{call}, \code{text}, \code{coefficients} and
\code{cv_risk}. \code{importance_table} gives a data frame, the most important variable first.
\code{formula} writes out the dot, so that \code{update} works.
\code{plot} invisibly gives what it drew. \code{python_model} gives the Python estimator, with
all its other methods.
}
\examples{
if (reticulate::py_module_available("survbag") && requireNamespace("survival")) {
  fit <- bagged_survival_trees(Surv(time, status) ~ ., survival::veteran)
  predict(fit, survival::veteran[1:3, ], type = "survival", times = c(30, 365))
  plot(fit)
}
}
