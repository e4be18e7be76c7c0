# The functions that users call, but for the methods.

by_key <- function(table) stats::setNames(as.list(table$value), table$key)

new_result <- function(stored, job = NULL) {
  contents <- .Call(c_result_contents, stored)
  tables <- contents$tables
  structure(class = "ockham", list(
    tables = tables, summary = by_key(tables[["summary"]]), about = by_key(tables[["about"]]),
    notes = reword(tables[["notes"]][[1]]), warnings = reword(tables[["warnings"]][[1]]),
    text = contents$text, job = contents$job, predictors = job$predictors, vectors = job$vectors,
    expressions = job$expressions, stored = if (!is.null(tables[["summary"]])) stored
  ))
}

solve_job <- function(job, progress, options) {
  quiet <- isTRUE(options[["quiet"]])
  if (is.null(progress)) progress <- interactive() && !quiet
  result <- new_result(run_job(job, progress), job)
  if (isTRUE(options[["dry_run"]])) result["stored"] <- list(NULL)
  if (!quiet) tell(result$notes)
  for (text in result$warnings) warning(warningCondition(text, class = "ockham_warning"))
  result
}

ockham <- function(x = NULL, y = NULL, method = "fit", ..., data = NULL, progress = NULL) {
  job <- new_job()
  on.exit(release(job))
  options <- options_in(..., .x = x, .y = y, .data = data, .caller = parent.frame())
  set_call(job, x, y, method, data, options)
  solve_job(job, progress, options)
}

ockham_job <- function(x = NULL, y = NULL, method = "fit", ..., data = NULL, file,
                       overwrite = FALSE) {
  job <- new_job()
  on.exit(release(job))
  options <- options_in(..., .x = x, .y = y, .data = data, .caller = parent.frame())
  set_call(job, x, y, method, data, options)
  .Call(c_job_save, job$handle, one_path(file), overwrite)
  invisible(file)
}

ockham_run <- function(file, ..., progress = NULL) {
  job <- new_job()
  on.exit(release(job))
  .Call(c_job_load, job$handle, one_path(file))
  set_options(job, list(...))
  solve_job(job, progress, list(...))
}

ockham_load <- function(file) new_result(.Call(c_result_load, one_path(file)))

stored_in <- function(object) {
  if (!inherits(object, "ockham")) fail("give a result of ockham() or ockham_load()")
  object$stored
}

ockham_save <- function(object, file, overwrite = FALSE) {
  .Call(c_result_save, stored_in(object), one_path(file), overwrite)
  invisible(file)
}

job_on <- function(object, command) {
  job <- new_job()
  set_option(job, "command", command)
  .Call(c_job_set_result, job$handle, stored_in(object))
  job
}

ockham_report <- function(object, file, ...) {
  job <- job_on(object, "report")
  set_options(job, list(output = one_path(file), ...))
  run_job(job)
  invisible(file)
}
