# `subset` beside lmSubsets (where it is installed), leaps and glm.fit.
#   parts=core,frontier,scaling,best,logistic,wide   what to run; `spam` (ten minutes) only on request
#   cases=a,b              some of the cases of those parts
#   files=a.csv,b.csv      other tables, with the response `y`, in place of the core cases
#   peers=lmSubsets,leaps  or glm.fit; peers=none times Ockham alone
#   cap=SECONDS            for each run of lmSubsets; leaps gets leaps_cap
# Ockham alone takes about a minute. lmSubsets takes about ten on the core cases.
source("bench/common.R")
parts <- setting("parts", c("core", "frontier", "scaling", "best", "logistic", "wide"))
peers <- setting("peers", c("lmSubsets", "leaps", "glm.fit"))
peers <- Filter(function(name) name == "glm.fit" || requireNamespace(name, quietly = TRUE), peers)
if ("lmSubsets" %in% peers) library(lmSubsets) # its functions look each other up by name
cap <- setting("cap", 300)
leaps_cap <- setting("leaps_cap", 10)

simulated_cases <- c(simulated_cases, list(
  sparse100 = list(1000, 100, 0.5, 10), sparse150 = list(1000, 150, 0.5, 10),
  sparse200 = list(1000, 200, 0.5, 10), noisy100 = list(1000, 100, sd = 10),
  sparse90 = list(1000, 90, 0.5, 10), half170 = list(1000, 170, sd = 1),
  half200 = list(1000, 200, sd = 1),
  logistic15 = list(1000, 15, 0.35, 5, binary = TRUE),
  logistic30 = list(1000, 30, 0.35, 5, binary = TRUE),
  logistic30_tight = list(1000, 30, 0.9, 5, binary = TRUE),
  logistic30_half = list(1000, 30, binary = TRUE)
))

# The file of a simulated or public case. communities60 is the response and the first 60 candidates.
file_of <- function(name) {
  if (name %in% names(simulated_cases)) return(case_file(name))
  if (name %in% c("communities", "riboflavin", "spam")) return(public_file(paste0(name, ".csv.gz")))
  if (name != "communities60") return(public_file(paste0(name, ".csv")))
  whole <- file_of("communities")
  if (is.na(whole)) return(whole)
  path <- file.path(case_folder, "communities60.csv")
  data <- read_matrix(whole)
  data.table::fwrite(as.data.frame(cbind(y = data[, "y"], candidates(data)[, 1:60])), path)
  path
}

candidates <- function(data) data[, colnames(data) != "y"]

# Calls `run` with the name and file of each of a part's cases that is asked for and at hand.
each_case <- function(part, names, run) {
  if (!part %in% parts) return(NULL)
  files <- vapply(intersect(names, setting("cases", names)), file_of, "")
  files <- files[!is.na(files)]
  unlist(Map(run, names(files), files))
}

job <- function(path, ...) c("subset", path, "-y", "y", "--criterion", "bic", ...)

# Runs a peer in a child process, since its compiled search cannot be interrupted. Past the limit
# the seconds are the limit's, and there is no value.
run_peer <- function(name, limit, run) {
  if (!name %in% peers) return(list(seconds = NA, value = NA))
  child <- parallel::mcparallel({
    seconds <- peer_seconds(function() value <<- run())
    list(seconds = seconds, value = value)
  })
  outcome <- parallel::mccollect(child, wait = FALSE, timeout = limit)[[1]]
  if (inherits(outcome, "try-error")) stop(outcome)
  if (!is.null(outcome)) return(outcome)
  tools::pskill(child$pid, tools::SIGKILL)
  suppressWarnings(parallel::mccollect(child))
  list(seconds = limit, value = NA, capped = TRUE)
}

at_least <- function(peer, figure) {
  if (is.null(peer$capped)) figure else paste(">", format(signif(figure, 3), big.mark = ","))
}

largest_difference <- function(ours, theirs) max(abs(ours / theirs - 1))
proved <- function(models) sprintf("%d of %d", sum(models$proved), nrow(models))

beside_peers <- function(name, path) {
  data <- read_matrix(path)
  x <- candidates(data)
  ours <- solve_seconds(job(path))
  losses <- ockham(job(path), table = "models")$loss[-1]
  fast <- run_peer("lmSubsets", cap, function() lmSubsets(x, data[, "y"])$submodel$RSS[-1])
  classic <- run_peer("leaps", leaps_cap, function() {
    summary(leaps::regsubsets(x, data[, "y"], nvmax = ncol(x), really.big = TRUE))$rss
  })
  print_row(case = name, "Ockham, s" = ours, "lmSubsets, s" = at_least(fast, fast$seconds),
            "times faster" = at_least(fast, fast$seconds / ours),
            "RSS differs by" = largest_difference(losses, fast$value),
            "leaps, s" = at_least(classic, classic$seconds),
            "times faster than leaps" = at_least(classic, classic$seconds / ours))
  fast$seconds / ours
}

own_files <- setting("files", character())
ratios <- if (length(own_files) > 0) unlist(Map(beside_peers, basename(own_files), own_files)) else
  each_case("core", c("half40", "half50", "half60", "noisy60", "short50", "tight60", "loose60",
                      "growth41", "ozone35", "communities60"), beside_peers)
if (any(!is.na(ratios))) {
  print_row("against lmSubsets" = "geometric mean", "times faster" = geometric_mean(ratios))
  print_row("against lmSubsets" = "least", "times faster" = min(ratios))
}

invisible(each_case("frontier", c("half80", "half100", "loose100", "growth67", "diabetes64",
                                  "communities"), function(name, path) {
  output <- tempfile(fileext = ".h5")
  run <- ockham(job(path, "-o", output))
  models <- read.delim(pipe(paste(shQuote(program), "show", shQuote(output), "--table models")))
  print_row(case = name, "Ockham, s" = summary_value(run, "solve_seconds"),
            "sizes proved" = proved(models), "peak memory, MB" = attr(run, "megabytes"))
}))

invisible(each_case("scaling", c("half80", "half100"), function(name, path) {
  one <- solve_seconds(job(path))
  print_row(case = name, "one core, s" = one,
            "gain from two threads" = one / solve_seconds(job(path), threads = 2),
            "gain from two ranks" = one / solve_seconds(job(path), ranks = 2))
}))

invisible(each_case("best", c("half170", "half200", "sparse90", "sparse100", "sparse150", "sparse200",
                              "noisy100", "communities"),
                    function(name, path) {
  data <- read_matrix(path)
  ours <- solve_seconds(job(path, "--only-best"))
  best <- ockham(job(path, "--only-best"), table = "models")
  peer <- run_peer("lmSubsets", cap, function() {
    deviance(lmSelect(candidates(data), data[, "y"], penalty = "BIC"))
  })
  print_row("--only-best" = name, "Ockham, s" = ours, proved = proved(best),
            "lmSelect, s" = at_least(peer, peer$seconds),
            "times faster" = at_least(peer, peer$seconds / ours),
            "RSS differs by" = largest_difference(best$loss, peer$value))
}))

least_deviances <- function(data) {
  x <- candidates(data)
  deviance_of <- function(columns) glm.fit(cbind(1, x[, columns]), data[, "y"], family = binomial())$deviance
  vapply(seq_len(ncol(x)), function(size) min(combn(ncol(x), size, deviance_of)), 0)
}

invisible(each_case("logistic", c("logistic15", "logistic30", "logistic30_tight", "logistic30_half"),
                    function(name, path) {
  data <- read_matrix(path)
  ours <- solve_seconds(job(path))
  models <- ockham(job(path), table = "models")
  peer <- run_peer(if (ncol(data) <= 16) "glm.fit" else "none", cap, function() least_deviances(data))
  print_row(case = name, "Ockham, s" = ours, "sizes proved" = proved(models),
            "every glm.fit, s" = at_least(peer, peer$seconds),
            "times faster" = at_least(peer, peer$seconds / ours),
            "deviance differs by" = largest_difference(models$loss[-1], peer$value))
}))

invisible(each_case("wide", "riboflavin", function(name, path) {
  for (options in list(c("--criterion", "bic", "--max-size", 3), NULL)) {
    models <- ockham("subset", path, "-y", "y", options, table = "models")
    print_row(case = name, options = if (is.null(options)) "none" else paste(options, collapse = " "),
              "whole run, s" = attr(models, "seconds"),
              "sizes proved" = paste(models$size[models$proved == 1], collapse = ", "))
  }
}))

invisible(each_case("spam", "spam", function(name, path) {
  limit <- setting("spam_seconds", 600)
  models <- ockham("subset", path, "-y", "spam", "--criterion", "bic", "--time-limit", limit,
                   table = "models")
  gaps <- 1 - models$bound / models$loss
  print_row(case = name, "time limit, s" = limit,
            "sizes proved" = paste(models$size[models$proved == 1], collapse = ", "),
            "widest gap, %" = 100 * max(gaps), "chosen size" = models$size[models$chosen == 1],
            "its gap, %" = 100 * gaps[models$chosen == 1])
}))
