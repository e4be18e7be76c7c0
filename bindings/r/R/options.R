# The library's table of options, and its messages as R's conditions.

cache <- new.env()

# With the column `argument`: an option's name in a call.
known_options <- function() {
  if (is.null(cache$options)) {
    options <- .Call(c_result_contents, .Call(c_describe))$tables$options
    options$argument <- sub("^method$", "selector", chartr("-", "_", options$name))
    cache$options <- as.list(options)
  }
  cache$options
}

applies_to <- function(options, method) {
  grepl(paste0(",", method, ","), paste0(",", options$commands, ","), fixed = TRUE)
}

ockham_options <- function(method = NULL) {
  options <- as.data.frame(known_options())
  options$help <- reword(options$help)
  shown <- !options$name %in% c("command", "data", "response", "result", "job", "table")
  if (!is.null(method)) shown <- shown & applies_to(options, method)
  if (!any(shown)) fail("there is no method \"", method, "\"")
  columns <- c("argument", "kind", "default", "choices", "help", if (is.null(method)) "commands")
  data.frame(options[shown, columns], row.names = NULL)
}

reword <- function(texts) .Call(c_reword, as.character(texts))

fail <- function(...) stop(errorCondition(paste0(...), class = "ockham_error"))

tell <- function(notes) {
  for (note in notes) message(note)
}

one_path <- function(path) {
  if (!is.character(path) || length(path) != 1 || is.na(path)) fail("give one file's name")
  path.expand(path)
}
