\name{ipcw}
\alias{ipcw}
\alias{censoring_diagnostics}
\title{Inverse Probability of Censoring Weights}
\description{
Computes the weights, or describes how far they can be trusted.
}
\usage{
ipcw(formula, data, ..., weights, counts, subset)
censoring_diagnostics(formula, data, ..., weights, counts, subset)
}
\arguments{
\item{formula, data, weights, counts, subset}{As in \code{\link{survival_dsa}}.}
\item{\dots}{The options below, by name.}
}
\value{
A weight for each row; or a list of \code{weights}, \code{effective_size}, \code{n_capped},
\code{n_floored} and \code{survival}, which prints and plots.
}
\section{Options}{
% options of ipcw
\describe{
\item{\code{censoring = "km"}}{("km", "adaptive", "cox", "hare", "auto" or censoring model)}
\item{\code{horizon = NULL}}{(number or "auto") A row followed to this time counts as fully observed
  there. "auto" is the latest time that 20\% of the rows reach or, if later, 30\% of the events.}
\item{\code{max_weight = NULL}}{(number) Caps on a weight: absolute, and as a share of the number of
  rows.}
\item{\code{max_weight_share = NULL}}{(number) Caps on a weight: absolute, and as a share of the
  number of rows.}
}
% end of options
}
\examples{
summary(ipcw(Surv(time, status) ~ age, survival::veteran, censoring = "cox"))
}
