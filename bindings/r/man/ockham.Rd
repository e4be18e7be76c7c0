\name{ockham}
\alias{ockham}
\alias{ockham_options}
\title{Fit or Choose a Regression Model}
\description{
\code{ockham} fits a linear, generalised linear or Cox model, or chooses one by best-subset search,
stepwise search, the lasso or ridge. \code{ockham_options} lists the options that it takes.
}
\usage{
ockham(x = NULL, y = NULL, method = "fit", ..., data = NULL, progress = NULL)

ockham_options(method = NULL)
}
\arguments{
\item{x}{A formula; or a matrix, a sparse matrix, a data frame or a file's name.}
\item{y}{After a formula, the data. Otherwise the response: a vector, a factor, a \code{Surv}
  object, or the name of a column of \code{x}.}
\item{method}{\code{"fit"}, \code{"subset"}, \code{"step"}, \code{"lasso"}, \code{"ridge"},
  \code{"screen"}, \code{"stability"}, \code{"compare"} or \code{"simulate"}.}
\item{\dots}{Options, such as \code{max_size = 10} or \code{family = "poisson"}. One that names a
  column, such as \code{weights}, also takes the column's values.}
\item{data}{The formula's data frame, or a file's name.}
\item{progress}{\code{TRUE}, \code{FALSE}, or a function that takes a list of \code{step},
  \code{text}, \code{fraction} and \code{seconds}. By default, an interactive session shows the
  progress of a run that takes over two seconds.}
}
\details{
The options are those of the program, with \code{_} for \code{-}. The method that
\code{"stability"} resamples is its \code{selector}. \code{test} takes a data frame or
\code{list(x, y)}, and \code{penalty_factors} a vector. Random draws follow the option \code{seed},
not \code{set.seed}.

A formula may use \code{log}, \code{sqrt}, \code{I}, \code{factor}, \code{poly}, \code{ns},
\code{offset}, \code{strata}, \code{Surv} and \code{cbind}; the engine evaluates it, so it cannot
call your own functions. Every factor, ordered or not, gets treatment contrasts.

Errors have the class \code{ockham_error}, and warnings \code{ockham_warning}. Notes arrive as
messages, unless \code{quiet = TRUE}.
}
\value{
\code{ockham} gives a list of class \code{ockham}, which survives \code{\link{saveRDS}}:
\item{tables}{Data frames, such as \code{coefficients}, \code{models} and \code{path}.}
\item{summary, about}{Lists of the run's numbers, such as \code{loss}, and facts, such as
  \code{family}.}
\item{notes, warnings}{What the run told you.}
\item{job}{The options as YAML, with every default filled in.}

\code{ockham_options} gives a data frame with a row for each option.
}
\seealso{\code{\link{predict.ockham}} for the methods, and \code{\link{ockham_job}} for files.}
\examples{
fit <- ockham(mpg ~ ., mtcars, method = "subset", max_size = 5)
fit
fit$tables$models[c("size", "bic", "terms")]

lasso <- ockham(as.matrix(mtcars[-1]), mtcars$mpg, method = "lasso", rule = "1se")
coef(lasso)

ockham_options("ridge")[c("argument", "default")]
}
