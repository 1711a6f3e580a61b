\name{ridge_cox}
\alias{ridge_cox}
\alias{kaplan_meier}
\title{Cox's Model and the Kaplan-Meier Curve}
\description{
Cox's model with a ridge penalty that is tuned by default, and the curve of no covariates. Both take
\code{strata()}, delayed entry and competing risks.
}
\usage{
ridge_cox(formula, data, ..., weights, counts, groups, subset,
  na.action = NULL, preset = NULL)
kaplan_meier(formula, data, ..., weights, counts, groups, subset,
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
\section{Options of ridge_cox}{
% options of Cox
\describe{
\item{\code{penalty = "auto"}}{("auto" or number) Given a number, the fit maximises the log partial
  likelihood minus \code{penalty} / 2 times the sum of the squared coefficients of R's columns, with
  numeric ones scaled to a standard deviation of 1 and binary ones to a range of 2. With 0 it is
  that of R's \code{coxph}. "auto" chooses by marginal likelihood, shrinks all of a factor's levels
  alike, and spares the few columns, if any, that stand out from the rest. It also holds a column's
  far outliers in, in fitting and in predicting.}
\item{\code{force = NULL}}{(string or character vector) Terms of the formula to leave unpenalised,
  as in \code{c("age", "stage")} or \code{"age + stage"}.}
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
}
% end of options
}
\section{Options of kaplan_meier}{
% options of KaplanMeier
\describe{
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
}
% end of options
}
\examples{
coef(ridge_cox(Surv(time, status) ~ karno + celltype, survival::veteran))
}
