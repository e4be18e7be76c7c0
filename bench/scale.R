# The scheduler: two threads and two ranks against one, the cost of checkpoints, the coordinator's
# rate, and simulated runs on many ranks. It needs `cmake --build build --target scale`, and plink2.
#   cases=speedup,checkpoints,replay   the parts; each takes under four minutes
#   jobs=a,b                           some of their jobs
#   turns=N                            each time is the least of N
source("bench/common.R")

scale <- file.path(dirname(program), "scale")
parts <- setting("cases", c("speedup", "checkpoints", "replay"))
sweep <- c(n = "100,500", p = "10,100", rho = "0,0.35,0.7", snr = "0.25,1,4", nonzero = 5,
           methods = "lasso,relaxed,step", tune = "validation", replicates = 25)
as_options <- function(settings) paste0("--", names(settings), "=", settings)
on_case <- function(command, name, ...) {
  c(command = command, data = case_file(name, ...), response = "y", inference = "none")
}

# `y` is a coin toss, and half the variance of `trait` comes from 300 variants.
genotypes <- function() {
  stem <- file.path(case_folder, sprintf("scale-seed%d", seed))
  pheno <- paste0(stem, "-traits.csv")
  if (!file.exists(pheno)) {
    plink2 <- function(...) system2("plink2", c(..., "--out", shQuote(stem)), stdout = FALSE)
    plink2("--dummy", 10000, "100000", "--seed", seed, "--make-bed")
    plink2("--bfile", shQuote(stem), "--snps", "snp0-snp299", "--export", "A")
    set.seed(seed)
    calls <- data.table::fread(paste0(stem, ".raw"))
    signal <- base::scale(as.matrix(calls[, -(1:6)]) %*% rnorm(300))
    write.csv(data.frame(IID = calls$IID, y = rbinom(10000, 1, 0.3), trait = signal + rnorm(10000),
                         draw_columns(10000, 10, 0)), pheno, row.names = FALSE)
  }
  c(data = paste0(stem, ".bed"), pheno = pheno)
}

genotype_lasso <- function(...) c(command = "lasso", genotypes(), response = "trait", inference = "none", ...)

penalised <- list2env(list(parts = character()))
source("bench/penalised.R", local = penalised)
on_path_case <- function(name) {
  words <- penalised$draw_path_case(name)$words
  c(command = "lasso", data = words[1], pheno = if (words[2] == "--pheno") words[3], response = "y",
    family = penalised$path_cases[[name]]$family, inference = "none")
}

# Each is a job's settings, made only when it is needed. solve_seconds leaves out inference.
jobs <- list(
  search = function() on_case("subset", "half112", list(1000, 112, sd = 1)),
  search_diabetes = function() {
    c(command = "subset", data = public_file("diabetes64.csv"), response = "y", inference = "none")
  },
  lasso_square = function() on_case("lasso", "square"),
  lasso_wide = function() on_case("lasso", "wide"),
  lasso_logistic = function() on_case("lasso", "tall_logistic"),
  lasso_multinomial = function() on_path_case("wide_multinomial"),
  lasso_sparse = function() on_path_case("sparse"),
  one_path = function() genotype_lasso(criterion = "bic", `lambda-ratio` = 0.15),
  ridge_square = function() on_case("ridge", "square"),
  ridge_wide = function() on_case("ridge", "wide"),
  screen = function() c(command = "screen", genotypes(), response = "y", keep = paste0("x", 1:10, collapse = ",")),
  sweep = function() c(command = "simulate", sweep)
)
chosen <- function(names) intersect(names, setting("jobs", names))
words_of <- function(settings) c(settings[["command"]], as_options(settings[-1]))
seconds_of <- function(job, ...) summary_value(ockham(job, ...), "solve_seconds")

# The least time for each way to run a job, taken in turn so that drift hits all alike.
least_seconds <- function(ways) apply(replicate(setting("turns", 2L), sapply(ways, function(way) way())), 1, min)

# What the machine itself gives two cores: the slower of two runs side by side.
apart_seconds <- function(job) max(unlist(parallel::mclapply(1:2, function(i) seconds_of(job), mc.cores = 2)))

if ("speedup" %in% parts) for (name in chosen(names(jobs))) {
  settings <- jobs[[name]]()
  if (anyNA(settings)) next
  job <- words_of(settings)
  took <- least_seconds(list(function() seconds_of(job), function() seconds_of(job, threads = 2),
                             function() seconds_of(job, ranks = 2), function() apart_seconds(job)))
  print_row(Job = name, `One core (s)` = took[1], `Gain from two threads` = took[1] / took[2],
            `Gain from two ranks` = took[1] / took[3], `Of two separate runs` = 2 * took[1] / took[4])
}

if ("checkpoints" %in% parts) {
  output <- c("-o", tempfile(fileext = ".h5"), "--overwrite")
  for (name in chosen(c("search", "sweep"))) {
    job <- words_of(jobs[[name]]())
    took <- least_seconds(list(function() seconds_of(job), function() seconds_of(job, output)))
    print_row(Job = name, `Without a file (s)` = took[1], `With checkpoints (s)` = took[2],
              `Cost (%)` = 100 * (took[2] / took[1] - 1))
  }
  prostate <- function() attr(ockham("run", "jobs/prostate-subset.yaml", output), "seconds")
  print_row(Job = "prostate, with its file", `Whole process (ms)` = 1000 * typical(prostate))
}

read_output <- function(words, ...) {
  read.delim(text = system2(words[1], shQuote(words[-1]), stdout = TRUE, ...))
}

# A short job stands for one of `seconds`: a sweep's tasks are repeated, and a search's are stretched.
# With 0 it is replayed as it is. `clusters` are ranks, or ranks x threads.
replay <- function(name, settings, rate, seconds, clusters) {
  runs <- read_output(c(scale, "replay", rate$orders_per_second, rate$merge_seconds, seconds, clusters,
                        paste0(names(settings), "=", settings)))
  runs$cores <- runs$ranks * runs$threads
  real <- seconds_of(words_of(settings), ranks = 2)
  for (run in split(runs[-1, ], seq_len(nrow(runs) - 1)))
    print_row(Job = name, `One core (s)` = run$one_core_seconds,
              `Simulated ranks x threads` = paste(run$ranks, "x", run$threads),
              `Simulated efficiency (%)` = 100 * run$one_core_seconds / run$replayed_seconds / run$cores,
              `As recorded (s)` = runs$one_core_seconds[1], `Replayed on two ranks (s)` = runs$replayed_seconds[1],
              `Real on two ranks (s)` = real)
}

if ("replay" %in% parts) {
  rate <- read_output(c("mpirun", "--oversubscribe", "-n", 2, scale, "coordinator"))
  # Three methods, as in the sweep, but so quick that results come in batches as they would from ranks.
  quick <- c("command=simulate", "n=10", "p=3", "nonzero=1", "methods=fit,forward,backward", "replicates=100000")
  merging <- function(...) read_output(c(scale, "merge", quick, ...))$merge_seconds
  rate$merge_seconds <- merging()
  with_rows <- modifyList(rate, list(merge_seconds = merging("table=replicates")))
  print_row(`Coordinator's orders a second` = rate$orders_per_second,
            `Merging a replicate (us)` = 1e6 * rate$merge_seconds,
            `With its rows kept (us)` = 1e6 * with_rows$merge_seconds,
            `Empty tasks a second, in batches` = rate$tasks_per_second)
  replays <- list(
    sweep = function() replay("sweep", jobs$sweep(), rate, 3600, 1024),
    sweep_with_rows = function() replay("sweep, with its rows kept", jobs$sweep(), with_rows, 3600, 1024),
    search = function() replay("search", jobs$search(), rate, 600, 256),
    lasso_genotypes = function() replay("lasso, 10,000 x 100,000", genotype_lasso(), rate, 0, "64,11x6")
  )
  for (name in chosen(names(replays))) replays[[name]]()
}
