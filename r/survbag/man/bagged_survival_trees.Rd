\name{bagged_survival_trees}
\alias{bagged_survival_trees}
\title{Survival Trees on Bayesian Bootstraps}
\description{
Averages log-rank trees with a prior, for small samples. It takes delayed entry and competing risks.
}
\usage{
bagged_survival_trees(formula, data, ..., weights, counts, groups, subset,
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
A \code{prior} that is an R function takes the number of rows alone.
% options of BaggedSurvivalTrees
\describe{
\item{\code{n_estimators = "auto"}}{(whole number or "auto") The number of trees. "auto" is 200,
  falling to 30 from 12,000 to 80,000 events.}
\item{\code{bootstrap = "proper"}}{("proper", "efron", "rubin", NULL) NULL grows one tree on the
  data as they are. Only "proper" takes the next four arguments.}
\item{\code{prior = NULL}}{(Prior or function) By default \code{survival_prior()}. A function takes
  a number of rows and a numpy Generator, and returns a pair (X, y) or, after a formula, a data
  frame.}
\item{\code{prior_weight = "auto"}}{(number, "auto" or "cv") The prior's share of the mixture.
  "auto" is 1000 / (1000 + events), but at most 0.8, or 0.25 for any prior but the default; from 50
  events, an exact prior's weight is then revised by the trees' out-of-bag Brier score. "cv" chooses
  by the Brier score in 5-fold cross-validation, refitting the prior in each fold.}
\item{\code{resample_size = NULL}}{(whole number) The number of draws in a proper resample; by
  default the number of subjects.}
\item{\code{exact_prior = TRUE}}{(logical) Whether a \code{survival_prior} with observed columns is
  mixed in by its exact curves. Otherwise, and for all other priors, the trees grow on synthetic
  rows drawn from it.}
\item{\code{max_features = "auto"}}{(whole number, number, "auto", "sqrt", "log2" or NULL) How many
  variables a node tries: a number, a share, or all for NULL. "auto" is "sqrt", rising to twice that
  from 12,000 to 96,000 events, or all for an unbagged tree. Constant and empty variables are never
  tried or counted.}
\item{\code{min_samples_leaf = "auto"}}{(number or "auto") A leaf's least weight, where a resample
  weighs as much as the data's rows. "auto" is rows / (2 sqrt(events)) and at least 3, or less where
  an exact prior has most of the weight.}
\item{\code{oob_score = FALSE}}{(logical) Whether to measure the out-of-bag concordance. That needs
  rows that a tree has not seen, even through its prior: Efron's bootstrap, or an outside prior of
  fixed weight.}
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
\item{\code{random_state = NULL}}{(whole number)}
\item{\code{n_jobs = NULL}}{(whole number) By default all cores. The result does not depend on it.}
}
% end of options
}
\examples{
fit <- bagged_survival_trees(Surv(time, status) ~ ., survival::veteran)
importance_table(fit)
}
