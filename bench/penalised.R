# Ten-fold penalised paths beside cv.glmnet, on its values of lambda and one core, for the other
# families, sparse data, awkward elastic nets and ridges, and the group lasso. It is sourced by
# paths.R, as its parts families, sparse, shapes, groups and huge.
# The case wide_cox ends its grid early, as glmnet takes over ten minutes for the whole.

# Rows of word counts: the words' frequencies fall as one over their rank.
draw_counts <- function(n, p, words) {
  j <- sample.int(p, n * words, replace = TRUE, prob = 1 / (1:p + 10))
  Matrix::sparseMatrix(rep(1:n, each = words), j, x = 1, dims = c(n, p))
}

draw_sparse <- function(n, p, share) {
  count <- n * share * p
  Matrix::sparseMatrix(sample.int(n, count, TRUE), sample.int(p, count, TRUE),
                       x = signif(rnorm(count), 4), dims = c(n, p))
}

draw_one_hot <- function(n, factors, levels) {
  j <- rep(0:(factors - 1) * levels, each = n) + sample.int(levels, n * factors, TRUE, 1 / 1:levels)
  Matrix::sparseMatrix(rep(1:n, factors), j, x = 1, dims = c(n, factors * levels))
}

# Smooth curves: mixtures of a few broad peaks, with slight noise.
draw_spectra <- function(n, p) {
  peaks <- sapply(seq(0, p, length.out = 12), function(at) dnorm(1:p, at, p / 10) * p)
  matrix(runif(n * 12), n) %*% t(peaks) + rnorm(n * p, sd = 0.003)
}

# The sum of `true` evenly spaced columns from the `first`, scaled to a deviation of 1.
signal_of <- function(x, true, first = 1) {
  total <- Matrix::rowSums(x[, round(seq(first, ncol(x), length.out = true))])
  (total - mean(total)) / sd(total)
}

draw_response <- function(x, family, true, noise) {
  n <- nrow(x)
  signal <- signal_of(x, true)
  switch(family,
    gaussian = data.frame(y = signal + rnorm(n, sd = noise)),
    binomial = data.frame(y = rbinom(n, 1, plogis(2 * signal))),
    poisson = data.frame(y = rpois(n, exp(0.5 + 0.7 * signal))),
    cox = data.frame(y = rexp(n, exp(signal)), status = rbinom(n, 1, 0.7)),
    multinomial = {
      odds <- exp(sapply(1:4, function(k) 1.5 * signal_of(x[, seq(k, ncol(x), 4)], true / 4)))
      data.frame(y = apply(odds, 1, function(row) sample(letters[1:4], 1, prob = row)))
    }
  )
}

# `columns` is a function that draws them, or the name of a public data set. A `table` is saved with
# all its zeros. `ratio` replaces glmnet's lambda.min.ratio.
path_case <- function(part, columns, family = "gaussian", alpha = 1, true = 20, noise = 1,
                      table = FALSE, ratio = NULL) {
  as.list(environment())
}
tall_columns <- function() draw_columns(5000, 200, 0.5)
wide_columns <- function() draw_columns(500, 5000, 0.5)
word_columns <- function() draw_counts(1900, 3000, 60)
hot_columns <- function() draw_one_hot(5000, 20, 50)

path_cases <- list(
  tall_poisson = path_case("families", tall_columns, "poisson"),
  wide_poisson = path_case("families", wide_columns, "poisson"),
  tall_cox = path_case("families", tall_columns, "cox"),
  wide_cox = path_case("families", wide_columns, "cox", ratio = 0.2),
  tall_multinomial = path_case("families", tall_columns, "multinomial"),
  wide_multinomial = path_case("families", wide_columns, "multinomial"),
  sparse = path_case("sparse", function() draw_sparse(20000, 20000, 0.002)),
  sparse_short = path_case("sparse", function() draw_sparse(20000, 20000, 0.002), ratio = 0.01),
  sparse_logistic = path_case("sparse", function() draw_sparse(5000, 20000, 0.005), "binomial"),
  words = path_case("sparse", word_columns, true = 100),
  words_table = path_case("sparse", word_columns, true = 100, table = TRUE),
  reviews = path_case("sparse", "reviews", "binomial"),
  reviews_net = path_case("shapes", "reviews", "binomial", 0.3),
  reviews_ridge = path_case("shapes", "reviews", "binomial", 0),
  meats_net = path_case("shapes", "meats", alpha = 0.5),
  meats_ridge = path_case("shapes", "meats", alpha = 0),
  words_net = path_case("shapes", word_columns, alpha = 0.1, true = 100),
  words_ridge = path_case("shapes", word_columns, alpha = 0, true = 100),
  one_hot_net = path_case("shapes", hot_columns, "binomial", 0.5, true = 100),
  one_hot_ridge = path_case("shapes", hot_columns, alpha = 0, true = 100),
  one_hot_logistic_ridge = path_case("shapes", hot_columns, "binomial", 0, true = 100),
  spectra_net = path_case("shapes", function() draw_spectra(200, 700), alpha = 0.5, noise = 0.05),
  noiseless_net = path_case("shapes", wide_columns, alpha = 0.2, noise = 0.01)
)

# These return the columns, the response's table, and the words that name their files.
public_path_cases <- list(
  reviews = function() {
    files <- vapply(c("reviews.mtx.gz", "reviews-response.csv"), public_file, "")
    if (anyNA(files)) return(NULL)
    list(x = methods::as(Matrix::readMM(files[1]) * 1, "CsparseMatrix"),
         y = setNames(read.csv(files[2]), "y"),
         words = c(files[1], "--pheno", files[2], "-y", "great"))
  },
  meats = function() {
    file <- public_file("meats.csv.gz")
    if (is.na(file)) return(NULL)
    table <- read.csv(file)
    list(x = as.matrix(table[startsWith(names(table), "x_")]), y = data.frame(y = table$fat),
         words = c(file, "-y", "fat", "--drop", "water,protein"))
  }
)

draw_path_case <- function(name) {
  case <- path_cases[[name]]
  if (is.character(case$columns)) return(public_path_cases[[case$columns]]())
  set.seed(seed)
  x <- case$columns()
  if (is.matrix(x)) x <- signif(x, 7)
  y <- draw_response(x, case$family, case$true, case$noise)
  stem <- file.path(case_folder, sprintf("%s-seed%d", name, seed))
  whole <- is.matrix(x) || case$table
  write.csv(if (whole) cbind(y, as.data.frame(as.matrix(x))) else y, paste0(stem, ".csv"),
            row.names = FALSE)
  if (!whole) Matrix::writeMM(x, paste0(stem, ".mtx"))
  files <- c(if (!whole) c(paste0(stem, ".mtx"), "--pheno"), paste0(stem, ".csv"))
  list(x = x, y = y, words = c(files, "-y", "y", if (case$family == "cox") c("--status", "status")))
}

# The worst violation of a lasso's optimality conditions on glmnet's path, as a share of lambda. Far
# above 1, glmnet has stopped short of the solution, and the two times are not of the same work.
glmnet_kkt <- function(fit, x, y) {
  residuals <- (if (is.numeric(y)) y else as.integer(factor(y)) - 1) - predict(fit, x, type = "response")
  spread <- sqrt(pmax(Matrix::colMeans(x^2) - Matrix::colMeans(x)^2, 0))
  varies <- spread > 0
  scores <- as.matrix(Matrix::crossprod(x, residuals)) - outer(Matrix::colMeans(x), colSums(residuals))
  scores <- scores[varies, ] / outer(nrow(x) * spread[varies], fit$lambda)
  signs <- sign(as.matrix(fit$beta))[varies, ]
  max(abs(scores - signs) - (signs == 0))
}

# Returns how many times faster the solve is.
path_beside_glmnet <- function(name) {
  case <- path_cases[[name]]
  data <- draw_path_case(name)
  if (is.null(data)) return(NA)
  y <- if (case$family == "cox") survival::Surv(data$y$y, data$y$status) else data$y$y
  ratio <- c(case$ratio, if (nrow(data$x) < ncol(data$x)) 0.01 else 1e-4)[1]
  fit <- NULL
  theirs <- peer_seconds(function() {
    set.seed(seed)
    fit <<- suppressWarnings(glmnet::cv.glmnet(data$x, y, family = case$family, alpha = case$alpha,
                                               lambda.min.ratio = ratio))
  })
  ridge <- case$alpha == 0
  scaled <- ridge && case$family == "gaussian"
  lambda <- fit$glmnet.fit$lambda / if (scaled) sqrt(mean((y - mean(y))^2)) else 1
  words <- c(if (ridge) "ridge" else c("lasso", "--alpha", case$alpha), data$words, "--family",
             case$family, "--lambda", paste(lambda, collapse = ","))
  run <- ockham(words)
  ours <- summary_value(run, "solve_seconds")
  checked <- case$alpha == 1 && case$family %in% c("gaussian", "binomial", "poisson")
  print_row(case = name, shape = paste(dim(data$x), collapse = " x "), lambdas = length(lambda),
            `Ockham, s` = ours, `cv.glmnet, s` = theirs, ratio = theirs / ours,
            kkt = summary_value(run, "kkt"),
            `glmnet's kkt` = if (checked) glmnet_kkt(fit$glmnet.fit, data$x, y) else NA)
  theirs / ours
}

# 2,000 factors of six levels, so groups of five columns. The peer is timed if it is installed, and
# its values of lambda are then used; it stops once 90% is explained.
groups_beside_adelie <- function(n = 500, factors = 2000) {
  set.seed(seed)
  levels <- as.data.frame(matrix(sample(letters[1:6], n * factors, TRUE), n))
  x <- do.call(cbind, lapply(levels, function(f) outer(f, letters[2:6], "==") * 1))
  y <- drop(scale(x[, 1:50] %*% rnorm(50))) + rnorm(n)
  path <- file.path(case_folder, sprintf("groups-seed%d.csv", seed))
  write.csv(cbind(y = y, levels), path, row.names = FALSE)
  words <- c("lasso", path, "-y", "y", "--grouped")
  theirs <- NA
  if (requireNamespace("adelie", quietly = TRUE)) {
    groups <- seq(1, ncol(x), 5)
    for (first in groups) x[, first + 0:4] <- qr.Q(qr(scale(x[, first + 0:4]))) * sqrt(n)
    response <- adelie::glm.gaussian(y)
    fit <- NULL
    theirs <- peer_seconds(function() fit <<- adelie::cv.grpnet(x, response, groups = groups))
    words <- c(words, "--lambda", paste(fit$lambda, collapse = ","))
  }
  run <- ockham(words)
  ours <- summary_value(run, "solve_seconds")
  print_row(case = "groups of five", `Ockham, s` = ours, `adelie, s` = theirs,
            ratio = theirs / ours, kkt = summary_value(run, "kkt"))
}

on_huge_sparse <- function(size = 100000) {
  stem <- file.path(case_folder, sprintf("huge-seed%d", seed))
  if (!file.exists(paste0(stem, ".csv"))) {
    set.seed(seed)
    x <- draw_sparse(size, size, 0.001)
    Matrix::writeMM(x, paste0(stem, ".mtx"))
    write.csv(draw_response(x, "gaussian", 200, 1), paste0(stem, ".csv"), row.names = FALSE)
  }
  run <- ockham("lasso", paste0(stem, ".mtx"), "--pheno", paste0(stem, ".csv"), "-y", "y")
  print_row(sparse = paste(size, "squared"), `one thread, s` = summary_value(run, "solve_seconds"),
            `peak, MB` = attr(run, "megabytes"), kkt = summary_value(run, "kkt"))
}

for (part in intersect(c("families", "sparse", "shapes"), parts)) {
  names <- names(Filter(function(case) case$part == part, path_cases))
  ratios <- vapply(intersect(names, setting("cases", names)), path_beside_glmnet, 0)
  cat(sprintf("\n%s against glmnet %s, geometric mean: %.1f\n", part, packageVersion("glmnet"),
              geometric_mean(ratios)))
}
if ("groups" %in% parts) groups_beside_adelie()
if ("huge" %in% parts) on_huge_sparse()
