\name{recalibrate}
\alias{recalibrate}
\alias{proportional_hazards_test}
\title{Recalibrate a Fit, or Test Its Proportional Hazards}
\description{
\code{recalibrate} makes a new model with a cohort's baseline hazard. \code{proportional_hazards_test}
is \code{cox.zph}'s test, for \code{ridge_cox(penalty = 0)}.
}
\usage{
recalibrate(object, newdata, slope = FALSE, weights, counts, groups)
proportional_hazards_test(object, data, weights, counts, groups, cause = NULL)
}
\arguments{
\item{object}{A fit.}
\item{newdata, data}{The new cohort, or the training rows, with the outcome.}
\item{slope}{Whether also to multiply all log hazard ratios by the number that suits the cohort.}
\item{weights, counts, groups}{As in \code{\link{survival_dsa}}. The test takes the fit's by default.}
\item{cause}{One of the competing risks.}
}
\value{
A fit; or a data frame of \code{chisq}, \code{df} and \code{p}.
}
\examples{
veteran <- survival::veteran
fit <- ridge_cox(Surv(time, status) ~ karno, veteran, subset = trt == 1)
recalibrate(fit, veteran[veteran$trt == 2, ])
}
