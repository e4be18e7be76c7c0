# The scheduler: two threads and two ranks against one, the cost of checkpoints, the coordinator's
# rate, and simulated runs on many ranks. It needs `cmake --build build --target scale`.
# cases=speedup,checkpoints,replay picks parts, and jobs=a,b some jobs. The screen needs plink2.
source("bench/common.R")

scale <- file.path(dirname(program), "scale")
parts <- setting("cases", c("speedup", "checkpoints", "replay"))
sweep <- c(n = "100,500", p = "10,100", rho = "0,0.35,0.7", snr = "0.25,1,4", nonzero = 5,
           methods = "lasso,relaxed,step", tune = "validation", replicates = 25)
as_options <- function(settings) paste0("--", names(settings), "=", settings)
on_case <- function(command, name, ...) c(command = command, data = case_file(name, ...), response = "y")

genotypes <- function() {
  stem <- file.path(case_folder, sprintf("scale-seed%d", seed))
  if (!file.exists(paste0(stem, ".bed"))) {
    system2("plink2", c("--dummy", 10000, 100000, "--seed", seed, "--make-bed", "--out", shQuote(stem)),
            stdout = FALSE)
    set.seed(seed)
    people <- read.table(paste0(stem, ".fam"))[[2]]
    write.csv(data.frame(IID = people, y = rbinom(10000, 1, 0.3), draw_columns(10000, 10, 0)),
              paste0(stem, ".csv"), row.names = FALSE)
  }
  c(data = paste0(stem, ".bed"), pheno = paste0(stem, ".csv"))
}

# Each is a job's settings, made only when it is needed.
jobs <- list(
  search = function() on_case("subset", "half120", list(1000, 120, sd = 1)),
  lasso_square = function() on_case("lasso", "square"),
  lasso_wide = function() on_case("lasso", "wide"),
  lasso_logistic = function() on_case("lasso", "tall_logistic"),
  ridge_square = function() on_case("ridge", "square"),
  ridge_wide = function() on_case("ridge", "wide"),
  screen = function() c(command = "screen", genotypes(), response = "y", keep = paste0("x", 1:10, collapse = ",")),
  sweep = function() c(command = "simulate", sweep)
)
chosen <- function(names) intersect(names, setting("jobs", names))
words_of <- function(settings) c(settings[["command"]], as_options(settings[-1]))
seconds_of <- function(job, ...) summary_value(ockham(job, ...), "solve_seconds")

# The least of three times for each way to run a job, taken in turn so that drift hits all alike.
least_seconds <- function(ways) apply(replicate(3, sapply(ways, function(way) way())), 1, min)

# What the machine itself gives two cores: the slower of two runs side by side.
apart_seconds <- function(job) max(unlist(parallel::mclapply(1:2, function(i) seconds_of(job), mc.cores = 2)))

if ("speedup" %in% parts) for (name in chosen(names(jobs))) {
  job <- words_of(jobs[[name]]())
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

# A short job stands for a long one: a sweep's tasks are repeated, and a search's are stretched. A
# lasso is replayed as it is, cut into the blocks that 64 workers would get.
replay <- function(name, rate, long_seconds, ranks, settings = jobs[[name]]()) {
  one_core <- seconds_of(words_of(settings))
  simulate <- function(copies, workers) {
    runs <- read_output(c(scale, "replay", rate$orders_per_second, rate$merge_seconds, one_core, copies,
                          paste0(names(settings), "=", settings), paste0("threads=", workers)),
                        env = "OMP_THREAD_LIMIT=1")
    serial <- runs$serial_seconds[1]
    list(ranks = runs$ranks, alone = (one_core - serial) * copies + serial,
         seconds = runs$replayed_seconds + serial)
  }
  short <- simulate(1, 1)
  long <- if (is.na(long_seconds)) simulate(1, ranks) else simulate(ceiling(long_seconds / one_core), 1)
  print_row(Job = name, `One core (s)` = long$alone, `Simulated ranks` = format(ranks),
            `Simulated efficiency (%)` = 100 * long$alone / ranks / long$seconds[long$ranks == ranks],
            `Short job on two workers, replayed (s)` = short$seconds[1],
            `Real (s)` = seconds_of(words_of(settings), ranks = 2))
}

if ("replay" %in% parts) {
  rate <- read_output(c("mpirun", "--oversubscribe", "-n", 2, scale, "coordinator"))
  # Three methods, as in the sweep, but so quick that results come in batches as they would from ranks.
  quick <- c("command=simulate", "n=10", "p=3", "nonzero=1", "methods=fit,forward,backward", "replicates=100000")
  merging <- function(...) read_output(c(scale, "merge", quick, ...))$merge_seconds
  rate$merge_seconds <- merging()
  with_rows <- modifyList(rate, list(merge_seconds = merging("table=replicates")))
  print_row(`Coordinator's orders a second` = rate$orders_per_second, `Merging a replicate (us)` = 1e6 * rate$merge_seconds,
            `With its rows kept (us)` = 1e6 * with_rows$merge_seconds, `Empty tasks a second, in batches` = rate$tasks_per_second)
  if ("sweep" %in% chosen("sweep")) replay("sweep, with its rows kept", with_rows, 3600, 1024, jobs$sweep())
  targets <- list(sweep = c(3600, 1024), search = c(600, 256), lasso_wide = c(NA, 64))
  for (name in chosen(names(targets)))
    replay(name, rate, targets[[name]][1], targets[[name]][2])
}
