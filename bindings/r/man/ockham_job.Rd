\name{ockham_job}
\alias{ockham_job}
\alias{ockham_run}
\alias{ockham_load}
\alias{ockham_save}
\alias{ockham_report}
\title{Job Files, Result Files and Reports}
\description{
\code{ockham_job} writes the job file that repeats a call on a cluster, and beside it any data that
is in memory. \code{ockham_run} runs a job file here.

\code{ockham_load} reads a result file, wherever it was written, and \code{ockham_save} writes one.
\code{ockham_report} writes a self-contained HTML page with the figures.
}
\usage{
ockham_job(x = NULL, y = NULL, method = "fit", ..., data = NULL, file,
           overwrite = FALSE)
ockham_run(file, ..., progress = NULL)

ockham_load(file)
ockham_save(object, file, overwrite = FALSE)
ockham_report(object, file, ...)
}
\arguments{
\item{x, y, method, data, progress}{As in \code{\link{ockham}}.}
\item{\dots}{Options; see \code{\link{ockham_options}}.}
\item{file}{A file's name.}
\item{overwrite}{Whether to replace files that exist.}
\item{object}{A result.}
}
\value{
\code{ockham_run} and \code{ockham_load} give a result. The others give
 \code{file}, invisibly.
}
\examples{
job <- tempfile(fileext = ".yaml")
ockham_job(mpg ~ ., mtcars, method = "subset", file = job)
writeLines(readLines(job))

file <- ockham_save(ockham_run(job), tempfile(fileext = ".h5"))
coef(ockham_load(file))
}
