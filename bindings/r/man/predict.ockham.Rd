\name{predict.ockham}
\alias{predict.ockham}
\alias{coef.ockham}
\alias{confint.ockham}
\alias{deviance.ockham}
\alias{fitted.ockham}
\alias{residuals.ockham}
\alias{nobs.ockham}
\alias{plot.ockham}
\alias{print.ockham}
\alias{summary.ockham}
\alias{print.summary.ockham}
\title{Methods for a Result}
\description{The chosen model's predictions, coefficients, intervals, summary and figures.}
\usage{
\method{predict}{ockham}(object, newdata, type = c("response", "link", "table"),
        interval = c("none", "confidence", "prediction"), level = 0.95, ...)
\method{coef}{ockham}(object, ...)
\method{confint}{ockham}(object, parm, level = NULL, ...)
\method{summary}{ockham}(object, ...)
\method{plot}{ockham}(x, which = NULL, ...)
}
\arguments{
\item{object, x}{A result of \code{\link{ockham}} or \code{\link{ockham_load}}.}
\item{newdata}{A data frame, a matrix, a sparse matrix or a file's name. Columns are matched by
  name or, if they have none, in order.}
\item{type}{\code{"response"} gives means, probabilities of the event, classes or relative hazards.
  \code{"link"} gives the linear predictor, and \code{"table"} a data frame with both, and each
  class's probability. With \code{times}, a Cox model gives a matrix of survival probabilities.}
\item{interval}{As in \code{\link{predict.lm}}.}
\item{level}{The intervals' coverage. \code{confint} has only that of the fit, which is 1 less the
  fit's option \code{level}.}
\item{parm}{Names or numbers of coefficients; by default, all.}
\item{which}{The table to draw: \code{"models"}, \code{"path"}, \code{"path_coefficients"},
  \code{"coefficients"}, \code{"inclusion"}, \code{"tests"}, \code{"methods"} or \code{"cells"}.
  A figure with a line for each row shows the first 40.}
\item{\dots}{For \code{predict}, options such as \code{times}, or the new rows' \code{offset}. For
  \code{plot}, graphical parameters.}
}
\value{
\code{coef} gives a named vector without the terms that were left out or, for a multinomial model, a
matrix with a row for each class. \code{confint} gives a matrix of the limits in the table
\code{coefficients}. \code{summary} gives a list that holds that table. \code{deviance} gives the
loss. After the method \code{"fit"}, \code{fitted} and \code{residuals} give those of the table
\code{residuals}.
}
\examples{
fit <- ockham(mpg ~ wt + factor(cyl), mtcars)
summary(fit)
confint(fit)
predict(fit, data.frame(wt = 3, cyl = 6), interval = "prediction")

lasso <- ockham(mpg ~ ., mtcars, method = "lasso")
plot(lasso)
plot(lasso, "path_coefficients")
}
