# The library reads a formula's text. This finds what R would look up outside the data.

as_literal <- function(value) {
  items <- as.list(if (is.numeric(value)) as.double(value) else as.vector(value))
  if (length(items) == 1) items[[1]] else as.call(c(quote(c), unname(items)))
}

# The columns to use and the formula's text, with constants, such as a spline's df, written in.
resolve_formula <- function(formula, data) {
  names <- setdiff(all.vars(formula), c(".", "pi", names(data)))
  outside <- mget(names, environment(formula), ifnotfound = list(NULL), inherits = TRUE)
  outside <- outside[vapply(outside, function(value) is.atomic(value) && length(value) > 0, NA)]
  rows <- if (length(data) > 0) NROW(data[[1]]) else max(0, vapply(outside, NROW, 0))
  constant <- vapply(outside, NROW, 0) != rows
  replacements <- lapply(outside[constant], as_literal)
  columns <- c(as.list(data), outside[!constant])
  for (name in intersect(all.vars(formula), names(columns))) {
    if (inherits(columns[[name]], "Surv")) {
      survival_columns(columns[[name]])
      replacements[[name]] <- as.call(lapply(c("Surv", paste0(name, c("time", "status"))), as.name))
    }
  }
  written <- do.call(substitute, list(as.call(as.list(formula)), replacements))
  list(columns = columns, text = deparse1(written, backtick = TRUE))
}

set_formula <- function(job, formula, data) {
  if (!is.null(data) && !is.list(data)) {
    set_data(job, data)
    return(set_option(job, "formula", deparse1(formula, backtick = TRUE)))
  }
  resolved <- resolve_formula(formula, data)
  set_data(job, resolved$columns)
  set_option(job, "formula", resolved$text)
}
