\name{save_survbag}
\alias{save_survbag}
\alias{load_survbag}
\alias{as_r_function}
\title{Save, Load and Export Fitted Models}
\description{
\code{save_survbag} and \code{load_survbag} use the files of Python's \code{save} and \code{load},
which hold no code. \code{as_r_function} turns a D/S/A polynomial into a function that needs only
base R; \code{\link{dump}} with \code{control = "exact"} writes it as source code.
}
\usage{
save_survbag(object, file)
load_survbag(file)
as_r_function(object)
}
\arguments{
\item{object}{A fit from \code{\link{survival_dsa}} or its relatives.}
\item{file}{A path.}
}
\value{
The path, invisibly; a fit; or a function of a data frame that gives the polynomial's value. That is
\code{predict(type = "response")}, or for a classifier the log odds against the first class. It fills
missing values and holds columns to their range as the fit does.
}
\examples{
score <- as_r_function(dsa_regression(mpg ~ wt + hp + factor(cyl), mtcars, maxsize = 3))
score(mtcars[1:3, ])
}
