\name{importance_table}
\alias{importance_table}
\alias{permutation_importance}
\alias{partial_dependence}
\alias{hazard_ratios}
\alias{importance_curve}
\alias{stability_table}
\title{What a Fit Has Learnt}
\description{
Rank the variables, trace the effect of one, or count how often D/S/A chooses each. \code{hazard_ratios}
is for \code{\link{hazard_dsa}} or, with a \code{level} and no \code{variable}, for \code{\link{ridge_cox}};
\code{importance_curve} and \code{stability_table} are for any D/S/A.
}
\usage{
importance_table(object, ...)
permutation_importance(object, newdata, ...)
partial_dependence(object, newdata, variable, ...)
hazard_ratios(object, variable = NULL, ..., cause = NULL)
importance_curve(object, variable, ..., cause = NULL)
stability_table(object, ..., cause = NULL)
}
\arguments{
\item{object}{A fit.}
\item{newdata}{A data frame.}
\item{variable}{A column's name.}
\item{cause}{One of the competing risks. All these functions take it.}
\item{\dots}{The options below, by name.}
}
\value{
A data frame. \code{\link{plot.survbag}} draws them.
}
\section{Options of permutation_importance}{
% options of Cox.permutation_importance
\describe{
\item{\code{n_repeats = 5}}{}
\item{\code{random_state = NULL}}{}
\item{\code{cause = NULL}}{}
}
% end of options
}
\section{Options of partial_dependence}{
% options of Cox.partial_dependence but variable
\describe{
\item{\code{values = NULL}}{(vector) By default a factor's levels, or 25 quantiles from the 5th to
  the 95th percentile.}
\item{\code{times = NULL}}{(number or vector) Average the probabilities of surviving beyond these
  times, not the risk score.}
\item{\code{extend = FALSE}}{(logical) As in \code{predict_survival}.}
\item{\code{cause = NULL}}{(label) Average this cause's risk score or, at \code{times}, its
  cumulative incidence.}
}
% end of options
}
\section{Options of hazard_ratios and importance_curve}{
% options of HazardDSA.hazard_ratios but variable cause
\describe{
\item{\code{values = NULL}}{(vector) By default a factor's levels, or 50 points over the training
  range.}
\item{\code{reference = NULL}}{(number or level) By default the median, or the first level.}
}
% end of options
}
\section{Options of stability_table}{
% options of HazardDSA.stability but cause
\describe{
\item{\code{by = "variable"}}{("variable", "term")}
}
% end of options
}
\examples{
fit <- ridge_cox(Surv(time, status) ~ ., survival::veteran)
partial_dependence(fit, survival::veteran, "celltype", times = 90)
}
