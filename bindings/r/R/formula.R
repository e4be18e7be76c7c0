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
    } else if (NCOL(columns[[name]]) > 1) {
      fail("a formula cannot name the matrix `", name, "`; give it as `x`, or as a data frame")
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

# The values of `...`. As in lm, an option such as weights = w may speak of the data's columns.
options_in <- function(..., .x, .y, .data, .caller) {
  data <- if (inherits(.x, "formula")) Find(is.list, list(.data, .y))
  expressions <- as.list(substitute(list(...)))[-1]
  if ("subset" %in% names(expressions)) fail("take the rows first, as in data[rows, ]")
  known <- known_options()
  for (i in seq_along(expressions)) {
    used <- all.vars(expressions[[i]])
    in_data <- length(used) > 0 && all(used %in% names(data)) &&
      isTRUE(names_a_column(known, match(names(expressions)[i], known$argument)[1]))
    expressions[i] <- list(
      if (!in_data) ...elt(i) else if (is.name(expressions[[i]])) used
      else eval(expressions[[i]], data, .caller)
    )
  }
  expressions
}
