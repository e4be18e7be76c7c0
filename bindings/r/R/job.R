# Turns a call's arguments into a job, and runs it.

# `predictors` names the columns of the data as it was given. `vectors` holds, by argument, the
# column that was added for its values.
new_job <- function() {
  list2env(list(handle = .Call(c_job_create), inputs = list(), predictors = NULL, vectors = list()))
}

# Converted columns may be large, so they do not wait for the garbage collector.
release <- function(job) {
  for (data in job$inputs) .Call(c_data_destroy, data$handle)
}

is_path <- function(value) is.character(value) && is.null(dim(value))

add_input <- function(job, key, table, trained = NULL) {
  data <- job$inputs[[key]] <- new_data()
  add_table(data, table, trained)
  .Call(c_job_set_data, job$handle, key, data$handle)
  data
}

set_data <- function(job, data, trained = NULL) {
  if (is_path(data)) {
    .Call(c_job_set_paths, job$handle, "data", path.expand(data))
  } else if (!is.null(data)) {
    job$predictors <- add_input(job, "data", data, trained)$names
  }
}

response_columns <- function(y) if (inherits(y, "Surv")) survival_columns(y) else list(response = y)

# list(x, y) or list(x, y, status = values), or else a table with all the columns.
set_test <- function(job, test) {
  if (!is.list(test)) return(add_input(job, "test", test, job$predictors))
  if (is.data.frame(test)) test <- new_offsets(job, test, list(test, NULL), job$caller)
  data <- add_input(job, "test", test[[1]], job$predictors)
  vectors <- c(if (any(lengths(test[2]) > 0)) response_columns(test[[2]]), test[-(1:2)])
  for (argument in names(vectors)) {
    name <- job$vectors[[argument]]
    if (is.null(name)) fail("the ", argument, " is a column of the data, so keep it in `test` too")
    add_vector(data, name, vectors[[argument]])
  }
}

set_penalty_factors <- function(job, factors) {
  table <- list(term = names(factors), factor = as.double(factors))
  add_input(job, "penalty-factors", table[lengths(table) > 0])
}

# Row names hold the IDs of samples, or the names of responses.
with_labels <- function(job, table, key) {
  if (key == "design" || length(dim(table)) != 2 || isS4(table)) return(table)
  if (key == "responses") colnames(table) <- colnames(table, do.NULL = FALSE, prefix = "y")
  labels <- if (is.data.frame(table)) attr(table, "row.names") else rownames(table)
  table <- as.data.frame(table)
  names(table) <- sub("^#([FI]ID)$", "\\1", names(table))
  adds_ids <- c(is.character(labels), !"IID" %in% names(table), are_columns(job, "IID"))
  if (all(adds_ids)) c(list(IID = labels), table) else table
}

set_input <- function(job, key, value, several) {
  if (is_path(value) && (length(value) == 1 || several)) {
    return(.Call(c_job_set_paths, job$handle, key, path.expand(value)))
  }
  switch(key,
    "test" = set_test(job, value),
    "penalty-factors" = set_penalty_factors(job, value),
    add_input(job, key, with_labels(job, value, key))
  )
}

# One of the data frame's own columns stands for its name, and so is no predictor.
own_name <- function(job, values) {
  names(job$frame)[Position(function(column) identical(column, values), job$frame, nomatch = 0)]
}

are_columns <- function(job, values) {
  is.character(values) && !anyDuplicated(values) &&
    (is.null(job$predictors) || all(values %in% job$predictors))
}

add_to_data <- function(job, name, values) {
  data <- job$inputs[["data"]]
  if (is.null(data)) fail("with data in a file, `", name, "` must name a column of it or `pheno`")
  add_vector(data, name, values)
}

set_responses <- function(job, y) {
  own <- if (is.data.frame(y)) unlist(lapply(y, own_name, job = job), use.names = FALSE)
  if (length(own) == ncol(y)) set_option(job, "response", own) else set_option(job, "responses", y)
}

set_column <- function(job, argument, key, values) {
  if (key == "response" && are_columns(job, values)) {
    return(.Call(c_job_set, job$handle, key, paste(values, collapse = ",")))
  }
  own <- own_name(job, values)
  if (length(own) > 0) return(.Call(c_job_set, job$handle, key, own))
  job$vectors[[argument]] <- add_to_data(job, if (key == "response") "y" else argument, values)
  .Call(c_job_set, job$handle, key, job$vectors[[argument]])
}

# Takes family = binomial, as glm does.
family_name <- function(family) {
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) return(family)
  usual <- get0(family$family, asNamespace("stats"), "function", inherits = FALSE)
  if (!is.null(usual) && usual()$link != family$link) {
    fail("the ", family$family, " family is fitted only with the ", usual()$link, " link")
  }
  family$family
}

# An element of a list, as a job file gives it: a vector of coefficients, or a method's options.
as_entry <- function(value) {
  if (is.list(value) || !is.null(names(value)) && !is.numeric(value)) {
    entries <- vapply(value, as_entry, "")
    paste0("{", paste0(chartr("_", "-", names(value)), ": ", entries, collapse = ", "), "}")
  } else {
    items <- if (is.double(value)) sprintf("%.15g", value) else paste(value)
    if (length(items) == 1) items else paste0("[", paste(items, collapse = ","), "]")
  }
}

# Each row of a matrix is an element.
set_entries <- function(job, key, value) {
  if (is_path(value) && length(value) == 1) return(.Call(c_job_set, job$handle, key, value))
  if (is.matrix(value)) value <- split(value, row(value))
  .Call(c_job_set_list, job$handle, key, vapply(value, as_entry, ""))
}

# A named vector, as in reference = c(region = "north"), gives NAME=VALUE.
set_value <- function(job, key, kind, value, is_list = FALSE) {
  if (key == "family") value <- family_name(value)
  value <- if (inherits(value, c("formula", "function"))) deparse1(value) else unlist(value)
  digits <- if (kind %in% c("text", "names")) "%.15g" else "%.17g"
  items <- if (is.double(value)) sprintf(digits, value) else paste(value)
  if (key == "reference" && !is.null(names(value))) items <- paste0(names(value), "=", items)
  if (isTRUE(nzchar(items)) && is.null(names(value)) || !is_list) {
    .Call(c_job_set, job$handle, key, paste(items, collapse = ","))
  } else {
    .Call(c_job_set_list, job$handle, key, items)
  }
}

names_a_column <- function(options, at) {
  options$kind[at] == "text" && isTRUE(startsWith(options$placeholder[at], "COL"))
}

set_option <- function(job, argument, value) {
  options <- known_options()
  at <- match(chartr(".", "_", argument), options$argument)
  if (is.null(value)) return()
  if (is.na(at)) return(set_value(job, argument, "text", value))
  key <- options$name[at]
  kind <- options$kind[at]
  if (names_a_column(options, at) && (length(value) > 1 || is.list(value))) {
    return(set_column(job, options$argument[at], key, value))
  }
  if (kind == "path") return(set_input(job, key, value, options$several[at]))
  if (key %in% c("coefficients", "methods")) return(set_entries(job, key, value))
  set_value(job, key, kind, value, options$several[at] | kind %in% c("names", "numbers"))
}

set_options <- function(job, options) {
  if (length(options) > 0 && (is.null(names(options)) || !all(nzchar(names(options))))) {
    fail("options need names, as in max_size = 10")
  }
  last <- names(options) == "test"
  for (i in c(which(!last), which(last))) set_option(job, names(options)[i], options[[i]])
}

set_response <- function(job, y, method) {
  is_several <- method == "screen" && NCOL(y) > 1 && !inherits(y, "Surv")
  if (is_several) set_responses(job, y) else set_options(job, response_columns(y))
}

set_method <- function(job, method) {
  known <- known_options()
  methods <- strsplit(known$commands[known$name == "family"], ",")[[1]]
  if (!isTRUE(tolower(method) %in% methods)) fail("`method` is one of ", toString(methods))
  set_option(job, "command", method)
}

# The formula may come first or second, or be named.
set_call <- function(job, x, y, method, data, options) {
  set_method(job, method)
  job$expressions <- attr(options, "expressions")
  job$caller <- attr(options, "caller")
  given <- Filter(Negate(is.null), list(x, y, data, options[["formula"]]))
  at <- Position(is_formula, given)
  if (!is.na(at)) {
    if (length(given) > 2) fail("give a formula and its data, and name the method")
    set_formula(job, given[[at]], if (length(given) == 2) given[[3 - at]])
    options[["formula"]] <- NULL
  } else {
    if (!is.null(data) && !is.null(x)) fail("`data` goes with a formula, such as y ~ .")
    set_data(job, if (is.null(x)) data else x)
    job$frame <- Find(is.data.frame, list(x, data))
    set_response(job, y, method)
  }
  set_options(job, options)
}

seconds_before_showing <- 2

# `progress` is TRUE, FALSE or a function.
run_job <- function(job, progress = FALSE) {
  width <- 0
  show_line <- function(report) {
    if (report$seconds < seconds_before_showing) return()
    cat("\r", format(report$text, width = width), sep = "", file = stderr())
    width <<- nchar(report$text)
  }
  on.exit(if (width > 0) cat("\r", strrep(" ", width), "\r", sep = "", file = stderr()))
  show <- if (is.function(progress)) progress else if (isTRUE(progress)) show_line
  .Call(c_job_run, job$handle, show)
}
