\name{cox_censoring}
\alias{cox_censoring}
\alias{hare_censoring}
\alias{km_censoring}
\alias{custom_censoring}
\alias{ipcw}
\title{Censoring Models and Their Weights}
\description{
Specify a model for the \code{censoring} option of a fit, or compute inverse probability of
censoring weights. The Cox and hare models run in this R session, and need Python's \code{rpy2}.
}
\usage{
km_censoring(...)
cox_censoring(formula = NULL, ...)
hare_censoring(formula = NULL, ...)
custom_censoring(model, formula = NULL, ...)
ipcw(formula, data, ..., weights, counts, subset)
}
\arguments{
\item{formula}{For a censoring model, its covariates as a one-sided formula; by default those of the
  outcome's model. Cox models may have \code{strata()}. For \code{ipcw}, the outcome and covariates.}
\item{model}{A \code{function(time, censored, x, weights, newx, times)} that learns from its first
  four arguments and returns the probability of being censored after each of \code{times}, as a
  matrix with a row for each row of \code{newx}. \code{x} and \code{newx} are dummy-coded data frames.}
\item{\dots}{Options of Python's \code{KaplanMeierCensoring} (\code{ties}), \code{CoxCensoring}
  (\code{penalty}, \code{history}, \code{id}, \code{start}, \code{stop}, \code{floor}),
  \code{HareCensoring} (\code{penalty}, \code{maxdim}, \code{prophaz}, \code{additive},
  \code{linear}, \code{exclude}, \code{include}, \code{floor}), \code{CustomCensoring}
  (\code{floor}) or \code{ipcw} (\code{censoring}, \code{horizon}, \code{max_weight},
  \code{max_weight_share}).}
\item{data, weights, counts, subset}{As in \code{\link{survival_dsa}}.}
}
\value{A list of settings; from \code{ipcw}, a weight for each row.}
\examples{
model <- cox_censoring(~ age + strata(celltype))
if (reticulate::py_module_available("survbag") && requireNamespace("survival")) {
  summary(ipcw(Surv(time, status) ~ 1, survival::veteran, censoring = model))
}
}
