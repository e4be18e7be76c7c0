\name{predict.ockham}
\alias{predict.ockham}
\alias{coef.ockham}
\alias{confint.ockham}
\alias{deviance.ockham}
\alias{fitted.ockham}
\alias{residuals.ockham}
\alias{logLik.ockham}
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
\method{logLik}{ockham}(object, ...)
\method{nobs}{ockham}(object, ...)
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

\code{nobs} gives the number of rows that were fitted. \code{logLik} gives the log-likelihood of an
unpenalised model, from which \code{AIC} and \code{BIC} follow as for \code{lm}, \code{glm} and
\code{coxph}. Its degrees of freedom make no allowance for a search. \code{BIC} counts the rows of a
weighted multinomial model, where \code{summary$bic} counts the weights.
}
\examples{
fit <- ockham(mpg ~ wt + factor(cyl), mtcars)
summary(fit)
confint(fit)
AIC(fit)
predict(fit, data.frame(wt = 3, cyl = 6), interval = "prediction")

lasso <- ockham(mpg ~ ., mtcars, method = "lasso")
plot(lasso)
plot(lasso, "path_coefficients")
}
