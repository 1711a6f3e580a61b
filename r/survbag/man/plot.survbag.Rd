\name{plot.survbag}
\alias{plot.survbag}
\title{Plot a Fit}
\description{
Draws in base graphics.
}
\usage{
\method{plot}{survbag}(x, type = c("importance", "risk", "curves", "survival",
  "incidence", "band", "stability", "dependence", "hazard_ratios"), newdata,
  top = if (type == "curves") 6 else 20, ..., variable = NULL,
  cause = NULL, times = NULL)
}
\arguments{
\item{x}{A fit.}
\item{type}{The variables' importance; the cross-validated risk; D/S/A's importance curves; the survival,
  incidence or bands of \code{newdata}; D/S/A's stability; or the partial dependence or hazard ratios of
  \code{variable}. A Cox model's hazard ratios need no \code{variable}.}
\item{newdata}{A data frame.}
\item{top}{How many variables to draw.}
\item{variable, cause, times}{As in \code{\link{partial_dependence}}.}
\item{\dots}{Graphical parameters.}
}
\value{
What was drawn, invisibly.
}
\examples{
plot(ridge_cox(Surv(time, status) ~ ., survival::veteran))
}
