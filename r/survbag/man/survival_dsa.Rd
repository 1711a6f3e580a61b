\name{survival_dsa}
\alias{survival_dsa}
\alias{bagged_survival_trees}
\alias{survival_stack}
\alias{dsa_regression}
\alias{dsa_classification}
\title{Fit D/S/A Polynomials, Bagged Survival Trees or a Stack}
\description{
Fit the Python estimators \code{SurvivalDSA}, \code{BaggedSurvivalTrees}, \code{SurvivalStack},
\code{DSARegressor} and \code{DSAClassifier} by formula.
}
\usage{
survival_dsa(formula, data, ..., weights, counts, groups, subset,
  preset = NULL)
bagged_survival_trees(formula, data, ..., weights, counts, groups, subset,
  preset = NULL)
survival_stack(formula, data, ..., weights, counts, groups, subset)
dsa_regression(formula, data, ..., weights, counts, groups, subset)
dsa_classification(formula, data, ..., weights, counts, groups, subset)
}
\arguments{
\item{formula}{The outcome, and on the right the \emph{candidate} covariates. Terms to keep in every
  model go in \code{force}. A survival outcome is a call to \code{Surv} or a \code{Surv} object.}
\item{data}{A data frame. Missing covariates are allowed; rows with a missing outcome are an error
  unless \code{na_action = "omit"}.}
\item{\dots}{Named options of the Python estimator, such as \code{maxsize}, \code{maxorderint},
  \code{maxsumofpow}, \code{bootstrap}, \code{n_estimators} or \code{censoring} (see
  \code{\link{cox_censoring}}). \code{NULL} is Python's \code{None}, and whole numbers are integers.
  \code{cv} is a number of folds, a fold label for each row, or a list of
  \code{list(training, validation)} row numbers, counted from 1. The Python \code{fit}
  method's \code{censoring_weights} and \code{split_weights} go here too. Without \code{random_state},
  the seed is drawn from R's generator.}
\item{weights, counts, groups, subset}{Relative weights; how many patients each row stands for;
  subjects whose rows stay together in folds and resamples; and the rows to use. All are optional, and are looked up in \code{data} first. A column
  named as \code{weights}, \code{counts} or \code{groups} is left out of the formula's dot.}
\item{preset}{The name of a set of published settings, such as \code{"sinisi2005"}.}
}
\value{
An object of class \code{"survbag"}; see \code{\link{predict.survbag}} for its methods. It can be
kept with \code{\link{saveRDS}}.
}
\examples{
if (reticulate::py_module_available("survbag") && requireNamespace("survival")) {
  fit <- survival_dsa(Surv(time, status) ~ age + karno + celltype, survival::veteran, maxsize = 3)
  print(fit)
}
}
