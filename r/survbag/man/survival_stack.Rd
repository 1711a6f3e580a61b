\name{survival_stack}
\alias{survival_stack}
\title{A Cross-Validated Blend of Survival Models}
\description{
Averages several models' curves, with weights that cross-validation chooses.
}
\usage{
survival_stack(formula, data, ..., weights, counts, groups, subset,
  na.action = NULL, preset = NULL)
}
\arguments{
\item{formula, data, weights, counts, groups, subset, na.action, preset}{As in
  \code{\link{survival_dsa}}.}
\item{\dots}{The options below, by name.}
}
\value{
A fit of class \code{"survbag"}, which \code{\link{saveRDS}} can keep; see \code{\link{predict.survbag}}
and \code{\link{summary.survbag}}. Without \code{data}, the settings alone, for
\code{\link{survival_stack}} or \code{\link{compare_models}}.
}
\section{Options}{
% options of SurvivalStack
\describe{
\item{\code{estimators = NULL}}{(named list or list of (name, estimator) pairs) Estimators of
  survbag or scikit-survival, or pipelines and searches that end in one. By default
  \code{hazard_dsa}, \code{survival_dsa}, \code{bagged_survival_trees} and \code{ridge_cox},
  untuned.}
\item{\code{cv = "auto"}}{("auto", whole number, splitter, fold labels or list of (train,
  validation) rows) As for \code{survival_dsa}. A D/S/A model with the same \code{cv} is fitted only
  once, on these folds.}
\item{\code{censoring = "adaptive"}}{(string or censoring model) The model behind the Brier score's
  weights. The estimators keep their own. Within the short windows, censoring is made up for by
  Kaplan-Meier.}
\item{\code{random_state = NULL}}{(whole number) Seeds the folds, and every estimator that has no
  seed.}
\item{\code{n_jobs = NULL}}{(whole number) The number of workers; all cores by default.}
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
}
% end of options
}
\examples{
members <- list(cox = ridge_cox(), trees = bagged_survival_trees(n_estimators = 20))
fit <- survival_stack(Surv(time, status) ~ ., survival::veteran, estimators = members)
summary(fit)$weights
}
