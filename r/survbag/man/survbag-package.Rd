\name{survbag-package}
\alias{survbag-package}
\alias{survbag}
\docType{package}
\title{Survival Prediction with Bagged Models}
\description{
Fit with \code{\link{hazard_dsa}}, \code{\link{survival_dsa}}, \code{\link{bagged_survival_trees}},
\code{\link{ridge_cox}} or \code{\link{survival_stack}}. \code{vignette("survbag")} goes from a data file
to a validated, saved model.
}
\details{
The package carries its own Python source. On first use, reticulate fetches Python and its libraries, and
each kind of model is compiled, which takes up to 40 seconds, once. To use a Python of your own, set
\code{RETICULATE_PYTHON}; the first call names any library that it lacks.
}
\examples{
fit <- ridge_cox(Surv(time, status) ~ karno + celltype, survival::veteran)
fit
}
