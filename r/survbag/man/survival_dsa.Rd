\name{survival_dsa}
\alias{survival_dsa}
\title{Bagged D/S/A Regression of a Censored Time}
\description{
Predicts a right-censored time by an equation, which cross-validated, bagged
deletion/substitution/addition searches choose.
}
\usage{
survival_dsa(formula, data, ..., weights, counts, groups, subset,
  na.action = NULL, preset = NULL)
}
\arguments{
\item{formula}{The outcome, and on the right the \emph{candidate} covariates. Terms to keep in every
  model go in \code{force}. A survival outcome is a call to \code{Surv} or a \code{Surv} object. Names
  that are not columns are looked up where the formula was written.}
\item{data}{A data frame. Missing covariates are allowed, and SPSS's codes for them are honoured.}
\item{\dots}{The options below, by name. \code{force} may be a one-sided formula, \code{censoring} a
  model such as \code{\link{cox_censoring}}, and \code{prior} a \code{\link{survival_prior}}. Rows in
  \code{cv = list(list(training, validation), ...)} count from 1. Without \code{random_state},
  \code{\link{set.seed}} governs the fit. Your own \code{censoring_weights} and \code{split_weights}
  go here too.}
\item{weights, counts, groups, subset}{Relative weights; how many patients each row stands for;
  subjects whose rows stay together in folds and resamples; and the rows to use. All are optional, and
  are looked up in \code{data} first. A column named as one of the first three is left out of the
  formula's dot.}
\item{na.action}{A function such as \code{\link{na.omit}}, applied to the formula's columns. By default
  rows with missing covariates are kept, and \code{na_action} rules those with no outcome.}
\item{preset}{Published settings: \code{"sinisi2005"} here, or \code{"ballante2023"} for the trees.}
}
\value{
A fit of class \code{"survbag"}, which \code{\link{saveRDS}} can keep; see \code{\link{predict.survbag}}
and \code{\link{summary.survbag}}. Without \code{data}, the settings alone, for
\code{\link{survival_stack}} or \code{\link{compare_models}}.
}
\section{Options}{
% options of SurvivalDSA
\describe{
\item{\code{maxsize = "auto"}}{("auto" or whole number) The most terms in a resample's model, forced
  ones included. "auto" allows 10 to 20 besides those, growing with the number of events.}
\item{\code{maxorderint = 2}}{(whole number) The most distinct columns in a term. Each order up to
  this is tried.}
\item{\code{maxsumofpow = 2}}{(whole number) The most factors in a term, repeats included. At 1,
  every term is a straight line.}
\item{\code{basis = "spline"}}{("spline", "polynomial") Terms are products of lines, hinges and
  indicators of missingness; or of powers.}
\item{\code{force = NULL}}{(character vector) Candidates or their products that every model keeps,
  as in \code{c("age", "age*sex")}.}
\item{\code{deletion = TRUE}}{(logical) Whether to try these moves.}
\item{\code{substitution = TRUE}}{(logical) Whether to try these moves.}
\item{\code{screening = "auto"}}{("auto", "t", "pca", NULL, character vector or named list) How to
  rank columns inside each fold: by marginal t-statistics ("auto" does so when there are more
  columns than rows), as principal components, or by your own list of names, best first, or ranks by
  name.}
\item{\code{n_screened = NULL}}{(whole number or list of whole number) How many ranked columns to
  keep, by default 30; with your own ranks, the cut-off. Cross-validation chooses from a list.}
\item{\code{bootstrap = "efron"}}{("efron", "rubin", "proper", NULL or list of them) NULL is one
  unbagged fit. Cross-validation chooses from a list.}
\item{\code{n_estimators = "auto"}}{("auto" or whole number) The number of resamples. "auto" is 100,
  with 40 in each fold. If each must read the rows anew, as polynomials do, these fall from 800
  rows, to a fifth at 4,000.}
\item{\code{max_features = "auto"}}{("auto", whole number or NULL) Besides the full searches, bag
  searches without interactions that see only this many random columns a resample, which suits many
  weak predictors. NULL leaves them out.}
\item{\code{cv = "auto"}}{("auto", whole number, splitter, fold labels, or list of (train,
  validation) rows) A number gives folds stratified by status, and grouped by any \code{groups}.
  "auto" draws five; a blend of bagged models uses as many as it takes to validate on 5,000 events.}
\item{\code{nsplits = 1}}{(whole number) How many times to repeat the cross-validation.}
\item{\code{selection = "auto"}}{("auto", "best", "blend") Take the model of lowest risk, or average
  models with weights that fall with their risk. "auto" blends bagged models, and takes the best
  unbagged one.}
\item{\code{center = TRUE}}{(logical) Whether to centre columns before multiplying them, so that
  origins do not matter.}
\item{\code{extrapolate = FALSE}}{(logical) Whether predictions may use values outside a column's
  training range.}
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
\item{\code{random_state = NULL}}{(whole number)}
\item{\code{n_jobs = NULL}}{(whole number) By default all cores. It does not change the result.}
\item{\code{prior = NULL}}{For the proper bootstrap, as in \code{bagged_survival_trees}.}
\item{\code{prior_weight = "auto"}}{For the proper bootstrap, as in \code{bagged_survival_trees}.}
\item{\code{resample_size = NULL}}{For the proper bootstrap, as in \code{bagged_survival_trees}.}
\item{\code{target = "time"}}{("time", "log", "log1p") Predict the mean of T, log(T) or log(T + 1),
  with T restricted to the horizon.}
\item{\code{horizon = "auto"}}{("auto", number or NULL) "auto" is the latest time that 20\% of the
  rows reach or, if later, 30\% of the events.}
\item{\code{loss = "doubly_robust"}}{("doubly_robust", "ipcw") The paper's "ipcw" weights the
  observed rows; "doubly_robust" uses censored rows too.}
\item{\code{censoring = "adaptive"}}{("adaptive", "km", "cox", "hare", "auto" or censoring model)
  "adaptive" is Kaplan-Meier, or ridge Cox if censoring depends on the covariates.}
\item{\code{refit_censoring = "auto"}}{("auto" or logical) Whether to refit the censoring model on
  every resample. "auto" does so under "ipcw".}
\item{\code{max_weight = NULL}}{(number) A cap on inverse censoring weights, and one as a share of
  the training rows.}
\item{\code{max_weight_share = NULL}}{(number) A cap on inverse censoring weights, and one as a
  share of the training rows.}
}
% end of options
}
\examples{
fit <- survival_dsa(Surv(time, status) ~ age + karno + celltype, survival::veteran,
  maxsize = 3, n_estimators = 10)
fit
}
