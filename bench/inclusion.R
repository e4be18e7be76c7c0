# The rate of --inclusion on one core, and fine-mapping of the public locus.csv.gz, beside susieR if
# it is installed. The cases are rate and locus. terms=P sets the number of columns of the first,
# and traits=N the simulated traits of the second; growth=yes also sums the 2^41 models of the
# public growth41.csv on two threads, which takes most of an hour.
source("bench/common.R")

terms <- setting("terms", 30L)
cases <- setting("cases", c("rate", "locus"))

# The subset search that comes with the sum is kept trivial.
sum_all <- function(name, path, response, threads = 1) {
  run <- ockham("subset", path, "-y", response, "--inclusion", "--nested", "--criterion", "bic",
                threads = threads)
  models <- summary_value(run, "inclusion_models")
  took <- summary_value(run, "solve_seconds")
  print_row(case = name, threads = threads, `log2 models` = log2(models), seconds = took,
            `ns a model` = 1e9 * took / models)
}

fine_map <- function(path, response, ...) {
  ockham("subset", path, "-y", response, "-x", "s*", "--inclusion", ..., table = "credible_sets")
}

# Ockham's times are those of the whole process; susieR's leave out starting R and reading.
time_locus <- function(path, locus, x) {
  runs <- list(`--max-size 3 --criterion bic` = c("--max-size", 3, "--criterion", "bic"),
               `--max-size 3` = c("--max-size", 3), `none (sampled)` = NULL)
  for (response in c("trait", "noise")) {
    peer <- NA
    if (requireNamespace("susieR", quietly = TRUE)) {
      peer <- peer_seconds(function() susieR::susie(x, locus[[response]]))
    }
    for (options in names(runs)) {
      sets <- fine_map(path, response, runs[[options]])
      took <- typical(function() attr(fine_map(path, response, runs[[options]]), "seconds"))
      print_row(response = response, options = options, seconds = took, susieR = peer,
                `times faster` = peer / took,
                sets = paste(tapply(sets$term, sets$set, paste, collapse = " "), collapse = "; "))
    }
  }
}

# Each trait has one to three causal variants, which explain 5 to 40% of its variance.
cover_traits <- function(x, count) {
  set.seed(seed)
  causal <- replicate(count, sample(colnames(x), sample(3, 1)), simplify = FALSE)
  traits <- sapply(causal, function(variants) {
    signal <- x[, variants, drop = FALSE] %*% rnorm(length(variants))
    share <- sample(c(0.05, 0.1, 0.2, 0.4), 1)
    sqrt(share) * signal / sd(signal) + rnorm(nrow(x), sd = sqrt(1 - share))
  })
  colnames(traits) <- paste0("y", seq_len(count))
  path <- file.path(case_folder, "locus-traits.csv")
  write.csv(cbind(traits, x), path, row.names = FALSE)
  covers <- unlist(lapply(seq_len(count), function(k) {
    sets <- fine_map(path, colnames(traits)[k], "--max-size", 3, "--criterion", "bic")
    tapply(sets$term %in% causal[[k]], sets$set, any)
  }))
  print_row(traits = count, `causal variants` = length(unlist(causal)), sets = length(covers),
            `share with a causal variant` = mean(covers))
}

# The weights are powers n/2, so more rows, and an odd number of them, cost a little more.
for (n in if ("rate" %in% cases) c(72, 1000, 1001)) {
  name <- sprintf("inclusion%dx%d", n, terms)
  sum_all(name, case_file(name, list(n, terms, 0.5, 5)), "y")
}
path <- if ("locus" %in% cases) public_file("locus.csv.gz") else NA
if (!is.na(path)) {
  locus <- read.csv(path)
  x <- as.matrix(locus[startsWith(names(locus), "s")]) + 0
  time_locus(path, locus, x)
  cover_traits(x, setting("traits", 100L))
}
if (setting("growth", "no") == "yes") {
  path <- public_file("growth41.csv")
  if (!is.na(path)) sum_all("growth41", path, "y", threads = 2)
}
