# The usual methods of a fitted model.

print.ockham <- function(x, ...) {
  cat(reword(x$text))
  invisible(x)
}

summary.ockham <- function(object, ...) {
  tables <- intersect(c("coefficients", "terms", "performance"), names(object$tables))
  numbers <- unlist(object$summary)
  structure(class = "summary.ockham", c(
    list(about = unlist(object$about), numbers = numbers[!is.na(numbers)]),
    object$tables[tables],
    list(notes = c(object$notes, object$warnings), tables = vapply(object$tables, nrow, 0L))
  ))
}

print.summary.ockham <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  cat(paste0(names(x$about), ": ", x$about), "", sep = "\n")
  for (name in names(Filter(is.data.frame, unclass(x)))) {
    cat(name, ":\n", sep = "")
    table <- x[[name]]
    print(table[!startsWith(names(table), "naive_")], digits = digits, row.names = FALSE)
    cat("\n")
  }
  print(noquote(vapply(x$numbers, format, "", digits = digits)))
  cat("", strwrap(c(x$notes, paste("Tables:", toString(names(x$tables))))), sep = "\n")
  invisible(x)
}

nobs.ockham <- function(object, ...) object$summary[["n"]]

# The variance and theta are parameters too. As in coxph, BIC counts a Cox model's events.
logLik.ockham <- function(object, ...) {
  numbers <- object$summary
  if (is.null(numbers[["log_likelihood"]])) {
    fail("this ", object$about$command, " result has no likelihood; see its `summary` for criteria")
  }
  df <- sum(!is.na(coef(object))) + any(c("sigma2", "theta") %in% names(numbers))
  count <- if (object$about$family == "cox") numbers[["events"]] else nobs(object)
  structure(numbers[["log_likelihood"]], df = df, nobs = count, class = "logLik")
}

deviance.ockham <- function(object, ...) object$summary[["loss"]]

residual_column <- function(object, name) {
  table <- object$tables[["residuals"]]
  if (is.null(table[[name]])) fail("this result holds no residuals or fitted values; use predict()")
  stats::setNames(table[[name]], table$row)
}

fitted.ockham <- function(object, ...) residual_column(object, "fitted")

residuals.ockham <- function(object, ...) {
  refuse_more("residuals() gives those of the deviance, and", ...)
  residual_column(object, "residual")
}

coefficient_table <- function(object) {
  table <- object$tables[["coefficients"]]
  if (is.null(table)) {
    fail("this result has no coefficients; its tables are ", toString(names(object$tables)))
  }
  table
}

# A matrix with a row for each value of `rows`, a column for each of `columns`, and 0 elsewhere.
spread <- function(values, rows, columns, all_rows = unique(rows)) {
  matrix <- matrix(0, length(all_rows), length(unique(columns)),
                   dimnames = list(all_rows, unique(columns)))
  matrix[cbind(match(rows, all_rows), match(columns, unique(columns)))] <- values
  matrix
}

refuse_more <- function(method, ...) {
  if (...length() > 0) fail(method, " takes no ", toString(paste0("`", ...names(), "`")))
}

coef.ockham <- function(object, ...) {
  refuse_more("coef() gives the chosen model, and", ...)
  table <- coefficient_table(object)
  if (is.null(table[["class"]])) return(stats::setNames(table$estimate, table$term))
  spread(table$estimate, table$class, table$term)
}

confint.ockham <- function(object, parm, level = NULL, ...) {
  table <- coefficient_table(object)
  if (is.null(table[["lower"]])) fail("this ", object$about$command, " result has no intervals")
  alpha <- as.numeric(sub("(?s).*\nlevel: (\\S+).*", "\\1", object$job, perl = TRUE))
  if (!is.null(level) && !isTRUE(all.equal(level, 1 - alpha))) {
    fail("the intervals cover ", 1 - alpha, "; fit again with level = ", 1 - level)
  }
  names <- if (is.null(table[["class"]])) table$term else paste0(table$class, ":", table$term)
  limits <- cbind(table$lower, table$upper)
  dimnames(limits) <- list(names, paste(100 * c(alpha / 2, 1 - alpha / 2), "%"))
  if (missing(parm)) limits else limits[parm, , drop = FALSE]
}

# As in glm, offset = log(years) is worked out again for the new rows.
new_offsets <- function(object, newdata, options, caller) {
  needed <- setdiff(intersect(c("offset", "exposure"), names(object$expressions)), names(options))
  if (is.list(newdata)) options[needed] <- lapply(object$expressions[needed], eval, newdata, caller)
  options
}

predictions_for <- function(object, newdata, options) {
  job <- job_on(object, "predict")
  on.exit(release(job))
  set_data(job, newdata, object$predictors)
  given <- if (!is_path(newdata)) intersect(names(options), names(object$vectors))
  for (argument in given) {
    add_vector(job$inputs$data, object$vectors[[argument]], options[[argument]])
  }
  set_options(job, options[!names(options) %in% given])
  new_result(run_job(job))
}

predicted_values <- function(table, type) {
  survival <- startsWith(names(table), "survival_")
  if (any(survival)) return(as.matrix(table[survival]))
  if (type == "response") return(table$prediction)
  if (is.character(table$prediction)) fail("type = \"table\" gives each class's probability")
  table[[intersect(c("logit", "log_mean", "log_risk", "prediction"), names(table))[1]]]
}

with_interval <- function(table, interval, type) {
  if (type == "link") fail("intervals are for type = \"response\"")
  lower <- table[[paste0(interval, "_lower")]]
  if (is.null(lower)) fail("this model has no ", interval, " intervals")
  cbind(fit = table$prediction, lwr = lower, upr = table[[paste0(interval, "_upper")]])
}

predict.ockham <- function(object, newdata, type = c("response", "link", "table"),
                           interval = c("none", "confidence", "prediction"), level = 0.95, ...) {
  type <- match.arg(type)
  interval <- match.arg(interval)
  if (missing(newdata)) fail("a result holds no data, so predict() needs `newdata`")
  options <- new_offsets(object, newdata, list(...), parent.frame())
  if (!missing(level)) options$level <- 1 - level
  result <- predictions_for(object, newdata, options)
  table <- result$tables$predictions
  has_notes <- type == "table" || interval != "none" || anyNA(table$prediction)
  if (has_notes && !isTRUE(options[["quiet"]])) tell(result$notes)
  if (type == "table") return(table)
  if (interval == "none") predicted_values(table, type) else with_interval(table, interval, type)
}
