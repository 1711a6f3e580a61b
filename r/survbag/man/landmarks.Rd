\name{landmarks}
\alias{landmarks}
\title{A Table for Dynamic Prediction}
\description{
Makes a row for each subject at each landmark time, with what was known then.
}
\usage{
landmarks(formula, data, times, groups, horizon = NULL)
}
\arguments{
\item{formula}{\code{Surv(start, stop, status)}, and on the right the columns to keep.}
\item{data}{(start, stop] rows, whose covariates were known at their start.}
\item{times}{The landmarks.}
\item{groups}{The column of subjects.}
\item{horizon}{Censor follow-up this long after each landmark.}
}
\value{
A data frame of the subject, the \code{landmark}, the \code{time} and \code{status} that followed, and the
columns. Fit it with \code{groups}.
}
\examples{
head(landmarks(Surv(start, stop, event) ~ transplant, survival::heart, c(0, 30), id))
}
