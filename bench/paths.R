# Ten-fold lasso and ridge beside cv.glmnet at its defaults, on the same values of lambda and one
# core; then two threads, two ranks and peak memory. Run it with each installed version of glmnet.
# methods=lasso,ridge picks the methods, and parts=peer,parallel,genotypes the tables. Ridge is
# timed on the linear cases only. The genotypes part is not run by default, and needs plink2.
# parts=families,sparse,shapes,groups,huge are the tables of penalised.R, and not run by default.
source("bench/common.R")

simulated <- c("tall", "square", "wide", "tall_logistic", "wide_logistic")
public <- c(riboflavin = "y", leukemia = "y", spam = "spam")
cases <- setting("cases", c(simulated, names(public)))
parts <- setting("parts", c("peer", "parallel"))

# Public files are unpacked first, so that both programs read plain text.
load_case <- function(name) {
  if (name %in% simulated) return(list(path = case_file(name), response = "y"))
  packed <- public_file(paste0(name, ".csv.gz"))
  if (is.na(packed)) return(NULL)
  path <- file.path(case_folder, paste0(name, ".csv"))
  writeLines(readLines(packed), path)
  list(path = path, response = public[[name]])
}

is_linear <- function(name) !grepl("logistic|leukemia|spam", name)

# Returns how many times faster the solve is.
beside_glmnet <- function(method, name, case) {
  data <- NULL
  reading <- peer_seconds(function() data <<- data.table::fread(case$path, nThread = 1))
  x <- as.matrix(data[, names(data) != case$response, with = FALSE])
  y <- data[[case$response]]
  family <- if (is_linear(name)) "gaussian" else "binomial"
  fit <- NULL
  theirs <- peer_seconds(function() {
    set.seed(seed)
    fit <<- glmnet::cv.glmnet(x, y, family = family, alpha = as.numeric(method == "lasso"))
  })
  lambda <- fit$glmnet.fit$lambda / if (method == "ridge") sqrt(mean((y - mean(y))^2)) else 1
  words <- c(method, case$path, "-y", case$response, "--lambda", paste(lambda, collapse = ","))
  ours <- solve_seconds(words)
  whole <- ockham(words)
  print_row(method = method, case = name, lambdas = length(lambda), `Ockham, s` = ours,
            `cv.glmnet, s` = theirs, ratio = theirs / ours, `process, s` = attr(whole, "seconds"),
            `fread + cv.glmnet, s` = reading + theirs,
            `process ratio` = (reading + theirs) / attr(whole, "seconds"),
            kkt = summary_value(whole, "kkt"))
  theirs / ours
}

in_parallel <- function(method, name, case) {
  words <- c(method, case$path, "-y", case$response)
  one <- solve_seconds(words)
  both <- ockham(words, threads = 2)
  print_row(method = method, case = name, `one core, s` = one,
            `two threads, gain` = one / solve_seconds(words, threads = 2),
            `two ranks, gain` = one / solve_seconds(words, ranks = 2),
            `data, MB` = summary_value(both, "n") * summary_value(both, "p") * 8 / 2^20,
            `peak on two threads, MB` = attr(both, "megabytes"))
}

# The response is noise. On large data the path ends once it is overfitted.
on_genotypes <- function(samples, variants) {
  stem <- file.path(case_folder, "lasso-genotypes")
  system2("plink2", c("--dummy", samples, variants, 0.01, "scalar-pheno", "--seed", seed,
                      "--make-bed", "--out", stem), stdout = FALSE)
  set.seed(seed)
  people <- read.table(paste0(stem, ".fam"))[[2]]
  write.table(data.frame(IID = people, y = rnorm(samples)), paste0(stem, ".txt"), quote = FALSE,
              row.names = FALSE)
  run <- ockham("lasso", paste0(stem, ".bed"), "--pheno", paste0(stem, ".txt"), "-y", "y")
  print_row(genotypes = paste(samples, "x", variants),
            `one thread, s` = summary_value(run, "solve_seconds"),
            `peak, MB` = attr(run, "megabytes"), kkt = summary_value(run, "kkt"))
}

for (method in setting("methods", c("lasso", "ridge"))) {
  wanted <- Filter(function(name) method == "lasso" || is_linear(name), cases)
  if ("peer" %in% parts) {
    invisible(loadNamespace("glmnet"))
    loaded <- Filter(Negate(is.null), sapply(wanted, load_case, simplify = FALSE))
    ratios <- vapply(names(loaded), function(name) beside_glmnet(method, name, loaded[[name]]), 0)
    if (any(names(ratios) %in% simulated))
      cat(sprintf("\n%s against glmnet %s, geometric mean on the simulated cases: %.1f\n", method,
                  packageVersion("glmnet"), geometric_mean(ratios[names(ratios) %in% simulated])))
  }
  if ("parallel" %in% parts)
    for (name in intersect(wanted, simulated)) in_parallel(method, name, load_case(name))
}
if ("genotypes" %in% parts) on_genotypes(setting("samples", 10000L), setting("variants", 100000L))
source("bench/penalised.R")
