\name{compare_models}
\alias{compare_models}
\alias{validate_fits}
\title{Compare and Validate Survival Models}
\description{
\code{compare_models} refits each model in every fold of a cross-validation. \code{validate_fits} scores
fits as they are, on a new cohort. Both give intervals and paired differences.
}
\usage{
compare_models(models, formula, data, ..., weights, counts, groups, by, subset)
validate_fits(models, formula, data, ..., weights, counts, groups, by, subset)
}
\arguments{
\item{models}{One model, or a named list. Each is a fit of this package, or any model with a method for
  riskRegression's \code{predictRisk}, such as \code{coxph(..., x = TRUE)}. Such a model is refitted
  from its call, takes no weights there, and is ranked by its risk at the last of \code{times}.
  \code{compare_models} also takes settings, such as \code{ridge_cox()} or, with covariates of their own,
  \code{ridge_cox(~ age)}. \code{validate_fits} also takes a matrix of risks with a column for each
  time, or a list of such by cause.}
\item{formula}{The outcome, and covariates for the censoring model and for settings that have none. It
  may be left out if a fit of this package, or of \code{coxph}, knows the outcome.}
\item{data, weights, counts, groups, subset}{As in \code{\link{survival_dsa}}.}
\item{by}{Subgroups or centres to score as well.}
\item{\dots}{The options below, by name.}
}
\value{
A list with the data frames \code{scores}, \code{differences}, \code{predictions} and any
\code{subgroups}. See \code{\link{plot.survbag_comparison}} for its other tables and plots.
}
\section{Options of compare_models}{
% options of compare but by
\describe{
\item{\code{times = NULL}}{(vector) When to score. The last is the horizon of Uno's concordance and
  the integrated Brier score. By default, the automatic horizon and the median time of the deaths
  before it. NULL may be past the training data's follow-up.}
\item{\code{cause = NULL}}{(label) Which of competing risks to score; by default, each in turn.}
\item{\code{given = NULL}}{(number) Score only the rows that outlive this time, by predictions that
  know it. Under delayed entry, choose a time by which many have entered.}
\item{\code{cv = 5}}{(whole number, scikit-learn splitter, fold labels, or list of (train,
  validation) rows) A number of folds is stratified by status, or by cause.}
\item{\code{repeats = NULL}}{(whole number) How many times to draw the folds: by default 3, or 1 for
  your own folds.}
\item{\code{test = NULL}}{(data frame, or pair of covariates and outcome) An external test set, in
  place of cross-validation. \code{groups}, \code{weights} and \code{counts} apply to it when they
  are column names.}
\item{\code{censoring = "adaptive"}}{("adaptive", "km", "cox", "hare", "auto" or censoring model)
  The model behind the metrics' weights. It is fitted once, to the scored rows; the compared models
  never see it.}
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
\item{\code{random_state = NULL}}{(whole number) Seeds the folds, and the models that have no seed
  of their own.}
\item{\code{n_jobs = NULL}}{(whole number) How many fits to run at once; by default one on each
  core.}
}
% end of options
}
\section{Options of validate_fits}{
% options of validate but by
\describe{
\item{\code{times = NULL}}{(vector) When to score. By default, the times that label a table's
  columns, or else as in \code{compare_models}. NULL may be past the follow-up of the cohort, or of
  a model's training data.}
\item{\code{cause = NULL}}{(label) Which of competing risks to score; by default, each in turn.}
\item{\code{given = NULL}}{(number) Score only the rows that outlive this time, by predictions that
  know it, as a table's must.}
\item{\code{censoring = "adaptive"}}{("adaptive", "km", "cox", "hare", "auto" or censoring model)
  The model behind the metrics' weights, which is fitted to the cohort.}
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
}
% end of options
}
\examples{
veteran <- survival::veteran
fit <- ridge_cox(Surv(time, status) ~ karno + celltype, veteran, subset = trt == 1)
validate_fits(fit, veteran, subset = trt == 2, times = 90)
compare_models(list(all = fit, karno = ridge_cox(~karno)), veteran, times = 90)
}
