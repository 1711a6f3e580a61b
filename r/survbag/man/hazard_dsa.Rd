\name{hazard_dsa}
\alias{hazard_dsa}
\title{Bagged D/S/A for the Log Hazard}
\description{
Finds curved effects, interactions and effects that change over time, and states them as hazard
ratios. It takes delayed entry and competing risks.
}
\usage{
hazard_dsa(formula, data, ..., weights, counts, groups, subset,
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
% options of HazardDSA
\describe{
\item{\code{maxsize = "auto"}}{("auto" or whole number) The most terms that a search has, forced
  ones included. "auto" allows 10 to 20 besides those, growing with the number of events.}
\item{\code{maxorderint = 2}}{(whole number) The most factors in a term, time included. At 1,
  hazards are additive and proportional.}
\item{\code{force = NULL}}{(character vector) Terms that every model keeps, unpenalised, as in
  \code{c("age", "age*sex", "pmax(bmi, 30)")}. \code{"arm*time"} gives \code{arm} a hazard ratio in
  each period.}
\item{\code{periods = "auto"}}{("auto", list of times or NULL) The times after which effects may
  change. "auto" places up to five, as the data ask. NULL keeps the hazards proportional.}
\item{\code{bootstrap = "efron"}}{("efron", "rubin", NULL) NULL gives one short equation, without
  the ridge model.}
\item{\code{n_estimators = "auto"}}{("auto" or whole number) The number of resamples. "auto" is 100,
  with 40 in each fold.}
\item{\code{cv = "auto"}}{("auto", whole number, splitter, fold labels, or list of (train,
  validation) rows) A number gives folds stratified by status, and grouped by any \code{groups}.
  "auto" draws five; a blend of bagged models uses as many as it takes to validate on 5,000 events.}
\item{\code{nsplits = 1}}{(whole number) How many times to repeat the cross-validation.}
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
\item{\code{random_state = NULL}}{(whole number)}
\item{\code{n_jobs = NULL}}{(whole number) By default all cores. It does not change the result.}
}
% end of options
}
\examples{
fit <- hazard_dsa(Surv(time, status) ~ age + karno, survival::veteran, n_estimators = 5)
hazard_ratios(fit, "karno", values = c(40, 80))
}
