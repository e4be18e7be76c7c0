# `subset` on wide, sparse and awkward tables, beside its peers and an older Ockham.
#   parts=local,near,older,public   what to run; cases=a,b picks some of their cases
#   older=PATH    an older build of ockham, which `older` needs
#   python=PATH   a Python that has abess; L0Learn and lmSubsets run if R has them
# It takes about three minutes. bench/subset.R has the core cases, and spam.
source("bench/common.R")
parts <- setting("parts", c("local", "near", "older", "public"))
older <- setting("older", "")
python <- setting("python", "")
has_lmsubsets <- suppressWarnings(require(lmSubsets, quietly = TRUE))

with_response <- function(x, true, sd) {
  colnames(x) <- paste0("x", seq_len(ncol(x)))
  data.frame(y = rowSums(x[, true]) + rnorm(nrow(x), sd = sd), x)
}

# `count` more columns, each the sum of `members` others, saved to seven digits.
with_totals <- function(p, count, members) {
  x <- draw_columns(300, p, 0.3)
  totals <- replicate(count, signif(rowSums(x[, sample(p, members), drop = FALSE]), 7))
  with_response(cbind(x, totals), 1:8, 3)
}

with_factors <- function(count) {
  data <- with_response(draw_columns(1000, count, 0.5), 1:8, 5)
  for (j in seq_len(count)) {
    levels <- sample(3:7, 1)
    factor <- cut(rank(data[[j + 1]] + rnorm(1000, sd = 2)), levels, labels = letters[1:levels])
    data[[paste0("f", j)]] <- factor
    if (j %% 3 == 0) data$y <- data$y + rnorm(levels)[factor]
  }
  data
}

tables <- list(
  wide = function() {
    x <- draw_columns(500, 10000, 0.8)
    true <- round(seq(1, 10000, length.out = 20))
    signif(with_response(x, true, sd(rowSums(x[, true])) / sqrt(2)), 7)
  },
  wide_few = function() signif(draw_case(200, 5000, 0.5, 5), 7),
  copies = function() with_totals(21, 15, 1),
  totals2 = function() with_totals(28, 13, 2),
  totals3 = function() with_totals(28, 12, 3),
  mixtures = function() {
    with_response(signif(draw_columns(300, 10, 0) %*% matrix(rnorm(280), 10), 7), 1:5, 3)
  },
  powers = function() {
    u <- matrix(runif(1200, 5, 10), 300)
    with_response(do.call(cbind, lapply(1:8, function(k) u^k)), 1:4, 3)
  },
  factors = function() with_factors(32),
  hierarchy = function() with_response(draw_columns(500, 13, 0.4), 1:4, 4),
  logistic = function() draw_case(1000, 36, binary = TRUE),
  collinear = function() draw_case(200, 70, 0.9, 5)
)

table_file <- function(name) {
  path <- file.path(case_folder, sprintf("hard-%s-seed%d.csv", name, seed))
  if (!file.exists(path)) {
    set.seed(seed)
    data.table::fwrite(as.data.frame(tables[[name]]()), path)
  }
  path
}

each_case <- function(part, names, run) {
  if (part %in% parts) for (name in intersect(names, setting("cases", names))) run(name)
}

job <- function(path, ...) c("subset", path, "-y", "y", ...)

# The seconds of one path and of ten folds, and then the RSS of each size.
run_abess <- function(path) {
  if (python == "") return(rep(NA, 22))
  script <- "
import sys, time, numpy as np
from abess.linear import LinearRegression
data = np.loadtxt(sys.argv[1], delimiter=',', skiprows=1)
x, y = np.asfortranarray(data[:, 1:]), data[:, 0]
def seconds(cv):
    start = time.perf_counter()
    LinearRegression(support_size=range(21), cv=cv, thread=1).fit(x, y)
    return time.perf_counter() - start
print(np.median([seconds(1) for _ in range(5)]), seconds(10))
for k in range(1, 21):
    print(((y - LinearRegression(support_size=[k], thread=1).fit(x, y).predict(x)) ** 2).sum())"
  scan(text = system2(python, shQuote(c("-c", script, path)), stdout = TRUE), quiet = TRUE)
}

l0learn_seconds <- function(data, algorithm) {
  if (!requireNamespace("L0Learn", quietly = TRUE)) return(NA)
  x <- data[, -1]
  peer_seconds(function() L0Learn::L0Learn.fit(x, data[, 1], maxSuppSize = 20, algorithm = algorithm))
}

each_case("local", "wide", function(name) {
  path <- table_file(name)
  one_path <- job(path, "--max-size", 20, "--criterion", "ebic", "--inference", "none")
  ours <- c(solve_seconds(one_path), solve_seconds(job(path, "--max-size", 20, "--inference", "none")))
  abess <- run_abess(path)
  for (i in 1:2) {
    print_row("sizes to 20" = c("one path", "ten folds")[i], "Ockham, s" = ours[i],
              "abess, s" = abess[i], "times faster" = abess[i] / ours[i])
  }
  data <- read_matrix(path)
  losses <- ockham(one_path, table = "models")$loss[-1]
  print_row("greatest RSS over abess's" = max(losses / abess[-(1:2)]), "Ockham, s" = ours[1],
            "L0Learn, s" = l0learn_seconds(data, "CD"),
            "L0Learn with swaps, s" = l0learn_seconds(data, "CDPSI"))
})

each_case("near", c("copies", "totals2", "totals3", "mixtures", "powers"), function(name) {
  path <- table_file(name)
  data <- read_matrix(path)
  ours <- solve_seconds(job(path, "--inference", "none"))
  theirs <- if (has_lmsubsets) peer_seconds(function() lmSubsets(data[, -1], data[, 1])) else NA
  print_row("near dependencies" = name, "Ockham, s" = ours, "lmSubsets, s" = theirs,
            "times faster" = theirs / ours)
})

older_seconds <- function(words) {
  words <- c(words, "--threads", 1, "--quiet", "--table", "summary")
  typical(function() {
    summary_value(read.delim(text = system2(older, shQuote(words), stdout = TRUE)), "solve_seconds")
  })
}

# A size limit that binds nothing makes both programs search to the end.
older_options <- list(
  wide = NULL, wide_few = NULL, factors = c("--max-size", 999), logistic = c("--max-size", 999),
  hierarchy = c("--interactions", "--hierarchy", "--max-size", 999), collinear = NULL
)

each_case(if (older == "") "none" else "older", names(older_options), function(name) {
  words <- job(table_file(name), older_options[[name]])
  ours <- solve_seconds(words, "--inference", "none")
  theirs <- older_seconds(words)
  print_row(case = name, "Ockham, s" = ours, "older, s" = theirs, "times faster" = theirs / ours)
})

each_case("public", c("ames", "reviews"), function(name) {
  path <- public_file(if (name == "ames") "ames-train.csv.gz" else "reviews.mtx.gz")
  if (is.na(path)) return()
  response <- if (name == "ames") c("-y", "logp") else
    c("--pheno", public_file("reviews-response.csv"), "-y", "great")
  models <- ockham("subset", path, response, table = "models")
  chosen <- models[models$chosen == 1, ]
  print_row(defaults = name, "whole run, s" = attr(models, "seconds"), size = chosen$size,
            proved = chosen$proved, "peak memory, MB" = attr(models, "megabytes"))
})
