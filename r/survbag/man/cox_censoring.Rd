\name{cox_censoring}
\alias{cox_censoring}
\alias{adaptive_censoring}
\alias{hare_censoring}
\alias{km_censoring}
\alias{custom_censoring}
\title{Censoring Models}
\description{
Models for the \code{censoring} option. The Cox and hare models, and your own, run in this R session.
}
\usage{
km_censoring(...)
adaptive_censoring(formula = NULL)
cox_censoring(formula = NULL, ...)
hare_censoring(formula = NULL, ...)
custom_censoring(model, formula = NULL, ...)
}
\arguments{
\item{formula}{The covariates, as a one-sided formula; by default those of the outcome's model. Cox
  models may have \code{strata()}.}
\item{model}{A \code{function(time, censored, x, weights, newx, times)} that learns from its first
  four arguments and returns the probability of being censored after each of \code{times}, as a
  matrix with a row for each row of \code{newx}. \code{x} and \code{newx} are dummy-coded data frames.}
\item{\dots}{The options below, by name.}
}
\value{
A list of settings.
}
\section{Options of km_censoring}{
% options of KaplanMeierCensoring
\describe{
\item{\code{ties = "deaths_first"}}{("deaths_first", "sinisi") At a time shared by deaths and
  censorings, "deaths_first" takes the deaths out of the risk set and reads the estimate just before
  that time, as R's \code{survival::rttright} does. "sinisi" leaves them in and reads it at that
  time, as in Sinisi, Neugebauer and van der Laan (2005).}
}
% end of options
}
\section{Options of cox_censoring}{
% options of CoxCensoring but formula
\describe{
\item{\code{penalty = "auto"}}{(number or "auto") The \code{theta} of R's \code{ridge}, on
  standardised columns. "auto" is 0 in a fit with at least 5 censored rows for each column, and
  otherwise 4 times the number of columns.}
\item{\code{history = NULL}}{(data frame) Time-dependent covariates: for each subject, (start, stop]
  rows that run unbroken from 0 to the observed time. \code{formula} looks here first, then in the
  data. A subject's last values are carried forward. The table is not written to saved models.}
\item{\code{id = "id"}}{(string) The column of \code{history}, and the column or index of the data,
  that names the subject.}
\item{\code{start = "start"}}{(string) The columns of \code{history} that bound each row, in the
  outcome's time unit.}
\item{\code{stop = "stop"}}{(string) The columns of \code{history} that bound each row, in the
  outcome's time unit.}
\item{\code{floor = 0.01}}{(number) The least value of G.}
}
% end of options
}
\section{Options of hare_censoring}{
% options of HareCensoring but formula
\describe{
\item{\code{penalty = NULL}}{(number) The cost of a basis function in model selection; by default
  log(rows), as in BIC.}
\item{\code{maxdim = NULL}}{(whole number) The most basis functions, up to 52; by default 6
  rows^0.2.}
\item{\code{prophaz = FALSE}}{(logical) Restrict the model to proportional hazards, or to no
  interactions at all.}
\item{\code{additive = FALSE}}{(logical) Restrict the model to proportional hazards, or to no
  interactions at all.}
\item{\code{linear = NULL}}{(character vector) Columns, named as in \code{model.matrix}, that get no
  knots. "time" is time itself.}
\item{\code{exclude = NULL}}{(list of pairs of string) The interactions that are barred, or the only
  ones allowed. Give at most one of them.}
\item{\code{include = NULL}}{(list of pairs of string) The interactions that are barred, or the only
  ones allowed. Give at most one of them.}
\item{\code{floor = 0.01}}{(number) The least value of G.}
}
% end of options
}
\section{Options of custom_censoring}{
% options of CustomCensoring but formula
\describe{
\item{\code{floor = 0.01}}{(number) The least value of G.}
}
% end of options
}
\examples{
cox_censoring(~ age + strata(celltype))
}
