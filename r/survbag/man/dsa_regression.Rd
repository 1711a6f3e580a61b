\name{dsa_regression}
\alias{dsa_regression}
\alias{dsa_classification}
\title{D/S/A for a Number or a Class}
\description{
Predicts an uncensored outcome by a polynomial that D/S/A and cross-validation choose.
}
\usage{
dsa_regression(formula, data, ..., weights, counts, groups, subset,
  na.action = NULL, preset = NULL)
dsa_classification(formula, data, ..., weights, counts, groups, subset,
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
\section{Options of dsa_regression}{
% options of DSARegressor
\describe{
\item{\code{maxsize = 10}}{("auto" or whole number) The most terms in a resample's model, forced
  ones included. "auto" allows 10 to 20 besides those, growing with the number of events.}
\item{\code{maxorderint = 2}}{(whole number) The most distinct columns in a term. Each order up to
  this is tried.}
\item{\code{maxsumofpow = 2}}{(whole number) The most factors in a term, repeats included. At 1,
  every term is a straight line.}
\item{\code{basis = "polynomial"}}{("spline", "polynomial") Terms are products of lines, hinges and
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
\item{\code{bootstrap = NULL}}{("efron", "rubin", "proper", NULL or list of them) NULL is one
  unbagged fit. Cross-validation chooses from a list.}
\item{\code{n_estimators = 100}}{("auto" or whole number) The number of resamples. "auto" is 100,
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
}
% end of options
}
\section{Options of dsa_classification}{
% options of DSAClassifier
\describe{
\item{\code{maxsize = 10}}{("auto" or whole number) The most terms in a resample's model, forced
  ones included. "auto" allows 10 to 20 besides those, growing with the number of events.}
\item{\code{maxorderint = 2}}{(whole number) The most distinct columns in a term. Each order up to
  this is tried.}
\item{\code{maxsumofpow = 2}}{(whole number) The most factors in a term, repeats included. At 1,
  every term is a straight line.}
\item{\code{basis = "polynomial"}}{("spline", "polynomial") Terms are products of lines, hinges and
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
\item{\code{bootstrap = NULL}}{("efron", "rubin", "proper", NULL or list of them) NULL is one
  unbagged fit. Cross-validation chooses from a list.}
\item{\code{n_estimators = 100}}{("auto" or whole number) The number of resamples. "auto" is 100,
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
}
% end of options
}
\examples{
coef(dsa_regression(mpg ~ wt + hp, mtcars, maxsize = 3))
}
