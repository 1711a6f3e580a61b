\name{cox_screen}
\alias{cox_screen}
\title{One Cox Model for Each Column}
\description{
Fits each column alone, and adjusts the p-values for the false discovery rate.
}
\usage{
cox_screen(formula, data, ..., weights, counts, groups, subset)
}
\arguments{
\item{formula, data, weights, counts, groups, subset}{As in \code{\link{survival_dsa}}.}
\item{\dots}{The options below, by name.}
}
\value{
A data frame of \code{coef}, \code{se}, \code{p}, \code{p_adjusted} and \code{n_missing}.
}
\section{Options}{
% options of cox_screen
\describe{
\item{\code{na_action = "fail"}}{("fail", "omit") What to do with rows whose outcome is missing.}
\item{\code{n_jobs = NULL}}{(whole number) The number of workers; all cores by default.}
}
% end of options
}
\examples{
cox_screen(Surv(time, status) ~ ., survival::veteran)
}
