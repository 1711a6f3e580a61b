\name{summary.survbag}
\alias{summary.survbag}
\alias{print.survbag}
\alias{coef.survbag}
\alias{confint.survbag}
\alias{residuals.survbag}
\alias{nobs.survbag}
\alias{formula.survbag}
\alias{terms.survbag}
\alias{update.survbag}
\alias{tidy.survbag}
\alias{glance.survbag}
\alias{augment.survbag}
\alias{python_model}
\title{Describe and Update a Fit}
\description{
The usual methods, and those of broom.
}
\usage{
\method{summary}{survbag}(object, ...)
\method{coef}{survbag}(object, cause = NULL, ...)
\method{confint}{survbag}(object, parm, level = 0.95, cause = NULL, ...)
\method{residuals}{survbag}(object, ...)
\method{nobs}{survbag}(object, ...)
\method{formula}{survbag}(x, ...)
\method{terms}{survbag}(x, ...)
\method{update}{survbag}(object, formula., ..., evaluate = TRUE)
\method{tidy}{survbag}(x, exponentiate = FALSE, conf.level = 0.95, ...)
\method{glance}{survbag}(x, ...)
\method{augment}{survbag}(x, data, newdata = data, type.predict = NULL, ...)
python_model(object)
}
\arguments{
\item{object, x}{A fit.}
\item{cause}{One of the competing risks.}
\item{formula., evaluate}{As in \code{\link{update}}.}
\item{exponentiate}{Whether to give hazard or odds ratios.}
\item{parm}{The terms to give; by default all.}
\item{level, conf.level}{That of the intervals, which only a Cox model without a penalty has.}
\item{data, newdata}{The rows to predict.}
\item{type.predict}{The \code{type} of \code{\link{predict.survbag}}.}
\item{\dots}{For \code{update}, the arguments to change; \code{NULL} is a value like any other. For
  \code{augment}, the options of \code{predict}.}
}
\value{
\code{summary} gives a list of \code{call}, \code{text}, \code{coefficients}, \code{cv_risk} and a stack's
\code{weights}. \code{nobs} counts rows, whereas that of \code{coxph} counts events. \code{formula} writes
out the dot. \code{tidy} gives the coefficients or, for a model that has none, the importances.
\code{python_model} gives the Python estimator.
}
\examples{
fit <- ridge_cox(Surv(time, status) ~ karno + age, survival::veteran)
coef(update(fit, . ~ . - age))
}
