# The rate of --inclusion on one core. terms=P sets the number of columns; growth=yes also sums the
# 2^41 models of the public growth41.csv on two threads, which takes most of an hour.
source("bench/common.R")

terms <- setting("terms", 30L)

# The subset search that comes with the sum is kept trivial.
sum_all <- function(name, path, response, threads = 1) {
  run <- ockham("subset", path, "-y", response, "--inclusion", "--nested", "--criterion", "bic",
                threads = threads)
  models <- summary_value(run, "inclusion_models")
  took <- summary_value(run, "solve_seconds")
  print_row(case = name, threads = threads, `log2 models` = log2(models), seconds = took,
            `ns a model` = 1e9 * took / models)
}

# The weights are powers n/2, so more rows, and an odd number of them, cost a little more.
for (n in c(72, 1000, 1001)) {
  name <- sprintf("inclusion%dx%d", n, terms)
  sum_all(name, case_file(name, list(n, terms, 0.5, 5)), "y")
}
locus <- public_file("locus.csv.gz")
if (!is.na(locus)) {
  run <- ockham("subset", locus, "-y", "trait", "--drop", "noise", "--inclusion", "--max-size", 3,
                "--criterion", "bic")
  print_row(case = "locus", models = summary_value(run, "inclusion_models"),
            seconds = summary_value(run, "solve_seconds"))
}
if (setting("growth", "no") == "yes") {
  path <- public_file("growth41.csv")
  if (!is.na(path)) sum_all("growth41", path, "y", threads = 2)
}
