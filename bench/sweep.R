# A lasso, relaxed lasso and forward stepwise sweep on one core, beside the same loop in R with
# glmnet and leaps; then the cost of checkpoints, and two ranks against one.
# The case `fixed` keeps one design for all replicates, as --design does.
# seconds=S is about how long each of Ockham's longer runs takes; parts=peer,checkpoints,ranks.
# earlier=PROGRAM also times some ordinary sweeps beside that build of Ockham.
source("bench/common.R")
suppressMessages({
  library(glmnet)
  library(leaps)
})

designs <- list(low = c(n = 100, p = 10, draws = 50), medium = c(n = 500, p = 100, draws = 10),
                fixed = c(n = 500, p = 100, draws = 10, fixed = 1))
parts <- setting("parts", c("peer", "checkpoints", "ranks"))
seconds <- setting("seconds", 4)
rho <- 0.35
most_steps <- 50
methods <- sprintf("lasso,relaxed,{method: step, direction: forward, max-size: %d}", most_steps)

# One replicate in R: the mspe of each method, tuned on a validation set. The usual loop takes the
# relaxed lasso and the stepwise coefficients from the packages. The tuned one is far quicker: it
# refits each distinct set of columns once, from the cross-products.
replicate_in_r <- function(n, p, beta, covariance, sigma, tuned, fixed) {
  draw <- function() {
    x <- if (is.null(fixed)) draw_columns(n, p, rho) else fixed
    list(x = x, design = cbind(1, x), y = drop(x %*% beta) + rnorm(n, sd = sigma))
  }
  train <- draw()
  validation <- draw()
  mspe_of_best <- function(path) {
    best <- path[, which.min(colSums((validation$y - validation$design %*% path)^2))]
    gap <- best[-1] - beta
    best[[1]]^2 + drop(gap %*% covariance %*% gap) + sigma^2
  }
  fit <- glmnet(train$x, train$y, relax = !tuned)
  lasso <- as.matrix(coef(fit))
  steps <- regsubsets(train$x, train$y, nvmax = min(p, most_steps), method = "forward")
  if (tuned) {
    cross <- if (is.null(fixed)) crossprod(train$design) else attr(fixed, "cross")
    products <- crossprod(train$design, train$y)
    refit <- function(used) replace(numeric(p + 1), used, solve(cross[used, used], products[used]))
    relaxed <- apply(unique(rbind(TRUE, lasso[-1, ] != 0), MARGIN = 2), 2, refit)
    stepwise <- apply(t(summary(steps)$which), 2, refit)
  } else {
    relaxed <- as.matrix(coef(fit, gamma = 0))
    spread <- function(b) replace(numeric(p + 1), match(names(b), rownames(lasso)), b)
    stepwise <- sapply(coef(steps, seq_len(min(p, most_steps))), spread)
  }
  c(mspe_of_best(lasso), mspe_of_best(relaxed), mspe_of_best(cbind(lasso[, 1], stepwise)))
}

# NULL, unless the design is fixed. Its cross-products are found once.
fixed_columns <- function(design) {
  if (is.na(design["fixed"])) return(NULL)
  set.seed(seed)
  x <- scale(draw_columns(design[["n"]], design[["p"]], rho), scale = FALSE)
  structure(x, cross = crossprod(cbind(1, x)))
}

sweep_in_r <- function(design, draws, tuned) {
  p <- design[["p"]]
  beta <- replace(numeric(p), round(seq(1, p, length.out = 5)), 1)
  n <- design[["n"]]
  fixed <- fixed_columns(design)
  covariance <- if (is.null(fixed)) rho^abs(outer(1:p, 1:p, "-")) else crossprod(fixed) / n
  sigma <- sqrt(drop(beta %*% covariance %*% beta))
  rowMeans(replicate(draws, replicate_in_r(n, p, beta, covariance, sigma, tuned, fixed)))
}

sweep <- function(design, draws, ...) {
  columns <- c("--n", design[["n"]], "--p", design[["p"]], "--rho", rho)
  if (!is.na(design["fixed"])) {
    columns <- c("--design", file.path(case_folder, "design.csv"))
    write.csv(fixed_columns(design), columns[2], row.names = FALSE)
  }
  ockham("simulate", columns, "--snr", 1,
         "--tune=validation", "--methods", methods, "--replicates", draws, "--seed", seed, ...)
}

sweep_seconds <- function(...) summary_value(sweep(...), "solve_seconds")

against_peer <- function(name, design) {
  own_draws <- 20 * design[["draws"]]
  own <- typical(function() sweep_seconds(design, own_draws)) / own_draws
  ours <- sweep(design, own_draws, table = "cells")$mspe
  listed <- function(x) paste(signif(x, 3), collapse = ", ")
  for (tuned in c(FALSE, TRUE)) {
    draws <- design[["draws"]] * if (tuned) 4 else 1
    set.seed(seed)
    sweep_in_r(design, 2, tuned)
    peer <- system.time(theirs <- sweep_in_r(design, draws, tuned))[["elapsed"]] / draws
    print_row(case = name, `R loop` = if (tuned) "tuned" else "usual",
              `R, ms a replicate` = 1000 * peer, `Ockham, ms` = 1000 * own, times = peer / own,
              `mspe in R` = listed(theirs), `mspe in Ockham` = listed(ours))
  }
}

# The least of three runs each, taken in turns, as the differences are near the machine's noise.
least_in_turns <- function(first, second) apply(replicate(3, c(first(), second())), 1, min)

for (name in setting("cases", names(designs))) {
  if ("peer" %in% parts) against_peer(name, designs[[name]])
}
ordinary <- c("--replicates 400", "--family binomial --replicates 40", "--curve 1,2,3 --replicates 5000",
              "--n 20 --p 3 --methods fit --replicates 100000",
              "--n 100,1000 --p 8 --methods subset --tune=bic --replicates 5000",
              "--n 200 --p 5000 --methods screen --replicates 50",
              "--methods lasso,relaxed,step --tune=validation --replicates 5000",
              "--n 500 --p 100 --methods lasso,relaxed,forward --tune=validation --replicates 200")
builds <- c(program, setting("earlier", character()))
for (words in if (length(builds) > 1) ordinary) {
  with_build <- function(build) {
    function() {
      program <<- build
      summary_value(ockham("simulate", strsplit(words, " ")[[1]]), "solve_seconds")
    }
  }
  took <- least_in_turns(with_build(builds[2]), with_build(builds[1]))
  print_row(sweep = words, `earlier, s` = took[1], `now, s` = took[2], ratio = took[2] / took[1])
}
if (!any(c("checkpoints", "ranks") %in% parts)) quit()
design <- designs$medium
draws <- ceiling(seconds / sweep_seconds(design, 50) * 50)
alone <- function() sweep_seconds(design, draws)
if ("checkpoints" %in% parts) {
  file <- file.path(case_folder, "sweep.h5")
  took <- least_in_turns(alone, function() sweep_seconds(design, draws, "-o", file, "--overwrite"))
  print_row(replicates = draws, `seconds` = took[1], `with checkpoints` = took[2],
            `cost, %` = 100 * (took[2] / took[1] - 1))
}
if ("ranks" %in% parts) {
  took <- least_in_turns(alone, function() sweep_seconds(design, draws, ranks = 2))
  print_row(replicates = draws, `one rank, s` = took[1], `two ranks, s` = took[2],
            times = took[1] / took[2])
}
