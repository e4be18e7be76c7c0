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

# Text is one if it has a ~ that cannot be part of a path.
is_formula <- function(value) {
  inherits(value, "formula") || is.character(value) && length(value) == 1 &&
    grepl("^[^~]*[^~/]~", value) && !file.exists(value)
}

set_formula <- function(job, formula, data) {
  formula <- stats::as.formula(formula, globalenv())
  if ("$" %in% all.names(formula)) fail("name the columns alone, as in ockham(y ~ x, data)")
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
  data <- if (is_formula(.x) || is_formula(.y)) Find(is.list, list(.data, .y, .x))
  values <- expressions <- as.list(substitute(list(...)))[-1]
  if ("subset" %in% names(expressions)) fail("take the rows first, as in data[rows, ]")
  known <- known_options()
  in_data <- vapply(seq_along(expressions), function(i) {
    any(free_names(expressions[[i]]) %in% names(data)) &&
      isTRUE(names_a_column(known, match(names(expressions)[i], known$argument)[1]))
  }, NA)
  is_name <- vapply(expressions, is.name, NA)
  for (i in seq_along(expressions)) {
    values[i] <- list(
      if (!in_data[i]) ...elt(i) else if (is_name[i]) as.character(expressions[[i]])
      else eval(expressions[[i]], data, .caller)
    )
  }
  structure(values, expressions = expressions[in_data & !is_name], caller = .caller)
}

# As all.vars, but without the column in other$column.
free_names <- function(expression) {
  if (!is.call(expression)) return(if (is.name(expression)) as.character(expression))
  operands <- as.list(expression)[-1]
  unlist(lapply(if (identical(expression[[1]], quote(`$`))) operands[1] else operands, free_names))
}
