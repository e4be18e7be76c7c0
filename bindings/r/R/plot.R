# A figure for each kind of table. Arguments of plot() replace a figure's own.

draw <- function(own, given, how = graphics::plot) {
  do.call(how, c(given, own[!names(own) %in% names(given)]))
}

# The score by which the model was chosen, with the standard errors of cross-validation.
draw_scores <- function(table, x, xlab, criterion, given) {
  if (!isTRUE(criterion %in% names(table))) criterion <- "loss"
  score <- table[[criterion]]
  se <- if (criterion == "cv") table$cv_se else 0
  limits <- range(score, score - se, score + se, finite = TRUE)
  draw(list(x, score, xlab = xlab, ylab = criterion, ylim = limits, pch = 20), given)
  graphics::segments(x, score - se, x, score + se, col = "grey")
  graphics::abline(v = x[which(table$chosen)], lty = 2)
}

# One line for each row, from the top down. Only the first `most` rows are drawn.
draw_rows <- function(labels, values, lower, upper, xlab, given, most = 40) {
  if (!any(is.finite(values))) fail("this result has no ", xlab, " to draw")
  shown <- rev(seq_len(min(most, length(values))))
  limits <- range(values[shown], lower[shown], upper[shown], finite = TRUE)
  own <- list(values[shown], labels = labels[shown], xlab = xlab, xlim = limits, pch = 20)
  draw(own, given, graphics::dotchart)
  if (!is.null(lower)) graphics::segments(lower[shown], seq_along(shown), upper[shown])
}

draw_coefficient_paths <- function(table, result, given) {
  path <- result$tables$path
  table <- table[table$term != "(Intercept)", ]
  estimates <- spread(table$estimate, table$index, paste(table[["class"]], table$term), path$index)
  own <- list(log(path$lambda), estimates, type = "l", lty = 1, xlab = "log(lambda)",
              ylab = "estimate")
  draw(own, given, graphics::matplot)
  graphics::abline(v = log(path$lambda[path$chosen]), lty = 2)
}

draw_coefficients <- function(table, result, given) {
  if (any(table$term != "(Intercept)")) table <- table[table$term != "(Intercept)", ]
  labels <- trimws(paste(table[["class"]], table$term))
  draw_rows(labels, table$estimate, table[["lower"]], table[["upper"]], "estimate", given)
  graphics::abline(v = 0, lty = 2)
}

draw_methods <- function(table, result, given) {
  name <- Find(function(name) any(is.finite(table[[name]])), c("cv", "test_error", "loss"))
  se <- if (name == "cv") table$cv_se else 0
  draw_rows(table$method, table[[name]], table[[name]] - se, table[[name]] + se, name, given)
}

# By table, in the order of preference.
figures <- list(
  cells = function(table, result, given) {
    draw_rows(paste(table$cell, table$method), table$mspe, table$mspe - table$mspe_se,
              table$mspe + table$mspe_se, "mspe", given)
  },
  methods = draw_methods,
  tests = function(table, result, given) {
    draw(list(table$minus_log10_p, xlab = "test", ylab = "-log10(p)", pch = 20,
              col = ifelse(table$significant %in% TRUE, "red", "black")), given)
  },
  inclusion = function(table, result, given) {
    table <- table[order(-table$probability), ]
    draw_rows(table$term, table$probability, NULL, NULL, "probability", given)
  },
  path = function(table, result, given) {
    draw_scores(table, log(table$lambda), "log(lambda)", result$about$criterion, given)
  },
  path_coefficients = draw_coefficient_paths,
  models = function(table, result, given) {
    draw_scores(table, table$size, "size", result$about$criterion, given)
  },
  coefficients = draw_coefficients
)

plot.ockham <- function(x, which = NULL, ...) {
  possible <- intersect(names(figures), names(x$tables))
  # A path without predictors has only a lambda of 0, which has no logarithm.
  if (!any(x$tables[["path"]]$lambda > 0)) possible <- possible[!startsWith(possible, "path")]
  if (is.null(which)) which <- possible[1]
  if (!isTRUE(which %in% possible)) fail("this result's figures are: ", toString(possible))
  if (nrow(x$tables[[which]]) == 0) fail("the table ", which, " is empty")
  figures[[which]](x$tables[[which]], x, list(...))
  invisible(x)
}
