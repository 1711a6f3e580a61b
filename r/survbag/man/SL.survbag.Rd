\name{SL.survbag}
\alias{SL.survbag}
\alias{predict.SL.survbag}
\title{D/S/A as a Learner of SuperLearner}
\description{
Give \code{"SL.survbag"} in \code{SL.library}. For other settings, wrap it, as in
\code{function(...) SL.survbag(..., maxsize = 5)}.
}
\usage{
SL.survbag(Y, X, newX, family, obsWeights = NULL, id = NULL, ...)
\method{predict}{SL.survbag}(object, newdata, ...)
}
\arguments{
\item{Y, X, newX, family, obsWeights, id}{As SuperLearner passes them. The family is gaussian or binomial.}
\item{\dots}{Options of \code{\link{dsa_regression}}.}
\item{object, newdata}{The \code{fit}, and a data frame.}
}
\value{
A list of \code{pred} and \code{fit}; from \code{predict}, a vector.
}
\examples{
SL.survbag(mtcars$mpg, mtcars["wt"], data.frame(wt = 3), gaussian(), maxsize = 2)$pred
}
