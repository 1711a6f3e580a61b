\name{survival_prior}
\alias{survival_prior}
\title{A Prior for the Proper Bayesian Bootstrap}
\description{
Says what patients are expected to look like, for the \code{prior} of \code{\link{bagged_survival_trees}}.
}
\usage{
survival_prior(...)
}
\arguments{
\item{\dots}{The options below, by name.}
}
\value{
A list of settings.
}
\section{Options}{
% options of Prior
\describe{
\item{\code{columns = "observed"}}{("observed", "uniform" or named list) The covariates: those of a
  random observed row, or each drawn alone, numbers uniformly on their range and factors by their
  frequencies. A named list maps some variables to a scipy.stats distribution or to a list of values
  to draw from; the rest are observed.}
\item{\code{times = "nonparametric"}}{("nonparametric", "exponential") A shrunken Cox model with a
  smoothed, nonparametric baseline, whose effects may bend, multiply and change over follow-up; or
  an exponential regression.}
\item{\code{coef = NULL}}{(named list) Known log hazard ratios, by column as R names them
  (\code{"age"}, \code{"sexM"}). Other columns have no effect, and only the baseline is learnt. With
  competing risks, a named list of such dicts by cause; the effects on a cause that is left out are
  learnt.}
\item{\code{cohort = NULL}}{(data frame or (X, y)) An earlier cohort to learn from, in place of the
  training rows. It is not saved with the model.}
}
% end of options
}
\examples{
survival_prior(coef = c(age = 0.03))
}
