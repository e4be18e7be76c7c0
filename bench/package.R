# The installed R package on one core: what a call costs beyond the solve, and the whole call of the
# ten-fold lasso beside cv.glmnet's, on the same values of lambda. parts=calls,peer picks the tables.
source("bench/common.R")

parts <- setting("parts", c("calls", "peer"))
lasso <- function(...) ockham::ockham(..., method = "lasso", threads = 1, quiet = TRUE)

draw <- function(name) {
  set.seed(seed)
  data <- do.call(draw_case, simulated_cases[[name]])
  list(x = data[, -1], y = data[, 1])
}

print_cost <- function(name, repeats, x, y) {
  times <- replicate(repeats, {
    start <- Sys.time()
    fit <- lasso(x, y)
    whole <- as.numeric(Sys.time() - start, units = "secs")
    engine <- c(fit$summary$solve_seconds, fit$summary$inference_seconds)
    1000 * c(engine, whole - sum(engine))
  })
  times <- apply(times, 1, median)
  print_row(data = name, `solve, ms` = times[1], `inference, ms` = times[2],
            `the rest, ms` = times[3], `rest / solve, %` = 100 * times[3] / times[1])
}

beside_glmnet <- function(name) {
  case <- draw(name)
  family <- if (grepl("logistic", name)) "binomial" else "gaussian"
  fit <- NULL
  theirs <- peer_seconds(function() fit <<- glmnet::cv.glmnet(case$x, case$y, family = family))
  ours <- peer_seconds(function() lasso(case$x, case$y, lambda = fit$glmnet.fit$lambda))
  print_row(case = name, `Ockham, s` = ours, `cv.glmnet, s` = theirs, ratio = theirs / ours)
  theirs / ours
}

if ("calls" %in% parts) {
  print_cost("prostate, formula", 200, lpsa ~ . - train, read.csv("jobs/prostate.csv"))
  tall <- draw("tall")
  print_cost("tall, matrix", 5, tall$x, tall$y)
  print_cost("tall, formula", 5, y ~ ., data.frame(tall$x, y = tall$y))
}
if ("peer" %in% parts) {
  invisible(loadNamespace("glmnet"))
  cases <- setting("cases", c("tall", "square", "wide", "tall_logistic", "wide_logistic"))
  cat(sprintf("\nGeometric mean: %.1f\n", geometric_mean(vapply(cases, beside_glmnet, 0))))
}
