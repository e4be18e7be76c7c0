# Screening beside plink2 --glm and MatrixEQTL: whole processes on one core, each writing its table as text.
# Settings: samples=10000 variants=100000 logistic=10000 (the variants of the logistic cases)
# rare=3000 (variants) traits=1000 (null traits)
# cases=linear,linear_complete,logistic,logistic_complete,few_samples,rare,responses,
#       responses_complete,eqtl,million_responses
#       and, only if they are named, null_traits,threads,million,polygenic
# Where plink2 would take long, it is timed on the first variants and its time is scaled up, less its
# start-up; whole=1 times it on all. The case eqtl needs the R package MatrixEQTL.
source("bench/common.R")

samples <- setting("samples", 10000L)
variants <- setting("variants", 100000L)
logistic_variants <- setting("logistic", 10000L)
covariates <- paste0("c", 1:10)
out <- tempfile()

# The median of three runs, unless the first is long. A virtual machine that has given its free memory
# back to the host can take two seconds to get each gigabyte again, which mostly falls on the first.
wall_seconds <- function(command, ..., stdout = FALSE) {
  once <- function() {
    if (is.character(stdout)) unlink(stdout)
    start <- Sys.time()
    if (system2(command, shQuote(c(...)), stdout = stdout) != 0) stop(command, " failed")
    as.numeric(Sys.time() - start, units = "secs")
  }
  first <- once()
  if (first > 4) first else median(c(first, once(), once()))
}

stem_of <- function(kind, count, rows) {
  file.path(case_folder, sprintf("screen-%dx%d-%s-seed%d", rows, count, kind, seed))
}

genotypes <- function(count, missing, rows = samples) {
  stem <- stem_of(missing, count, rows)
  if (!file.exists(paste0(stem, ".bed")))
    system2("plink2", c("--dummy", rows, count, missing, "--seed", seed, "--make-bed", "--out",
                        shQuote(stem)), stdout = FALSE)
  stem
}

# Frequencies run from 0.00025, or five copies in 10,000 samples, to 0.01.
rare_genotypes <- function(count) {
  stem <- stem_of("rare-mixed", count, samples)
  if (file.exists(paste0(stem, ".bed"))) return(stem)
  set.seed(seed + 1)
  file.copy(paste0(genotypes(count, 0), c(".bim", ".fam")), paste0(stem, c(".bim", ".fam")))
  packed <- sapply(sample(exp(seq(log(2.5e-4), log(0.01), length.out = count))), function(share) {
    codes <- c(c(3, 2, 0)[1 + rbinom(samples, 2, share)], rep(0, -samples %% 4))
    as.raw(colSums(matrix(codes, 4) * 4^(0:3)))
  })
  writeBin(c(as.raw(c(0x6c, 0x1b, 0x01)), packed), paste0(stem, ".bed"))
  stem
}

write_samples <- function(values) {
  path <- tempfile(fileext = ".txt")
  ids <- paste0("per", seq_len(nrow(values)) - 1L)
  data.table::fwrite(data.frame(`#FID` = 0, IID = ids, signif(values, 6), check.names = FALSE), path,
                     sep = " ")
  path
}

set.seed(seed)
z <- matrix(signif(rnorm(samples * 10), 6), samples, dimnames = list(NULL, covariates))
signal <- 0.2 * rowSums(z)

# The files of `count` responses and the covariates. With `log_odds` the responses are binary.
draw_study <- function(count, rows = samples, log_odds = NA) {
  set.seed(seed + 2)
  linear <- matrix(signal[1:rows], rows, count, dimnames = list(NULL, paste0("y", 1:count)))
  y <- linear + rnorm(rows * count)
  if (!is.na(log_odds)) y[] <- 1 + rbinom(rows * count, 1, plogis(linear + log_odds))
  list(y = y, responses = write_samples(y), covar = write_samples(z[1:rows, ]))
}

job <- function(stem, study) {
  c("screen", paste0(stem, ".bed"), "--covar", study$covar,
    if (ncol(study$y) == 1) c("--pheno", study$responses, "-y", "y1")
    else c("--responses", study$responses))
}

our_seconds <- function(...) {
  wall_seconds(program, ..., "--threads", 1, "--quiet", "--table", "tests",
               stdout = paste0(out, ".tsv"))
}

# plink2 counts the minor allele and prints six digits, so only the sizes of the first response's
# Wald statistics compare. With `below`, both programs write only the tests with a smaller p-value.
against_plink <- function(name, stem, study, below = NULL, share = 1) {
  ours <- our_seconds(job(stem, study), if (length(below)) c("--report-below", below))
  ids <- data.table::fread(paste0(stem, ".bim"), select = 2)[[1]]
  on_first <- function(count) {
    wall_seconds("plink2", "--bfile", stem, "--pheno", study$responses, "--covar", study$covar,
                 "--pheno-name", colnames(study$y), "--glm", "hide-covar",
                 if (count < length(ids)) c("--from", ids[1], "--to", ids[count]),
                 if (length(below)) c("--pfilter", below), "--threads", 1, "--out", out)
  }
  count <- if (setting("whole", 0L)) length(ids) else max(2, round(share * length(ids)))
  start_up <- if (count < length(ids)) on_first(1) else 0
  theirs <- start_up + (on_first(count) - start_up) * length(ids) / count
  peer <- data.table::fread(Sys.glob(paste0(out, ".y1.glm.*")))
  unlink(Sys.glob(paste0(out, ".y*.glm.*")))
  tests <- data.table::fread(paste0(out, ".tsv"), nrows = length(ids))
  tests <- tests[match(peer$ID, tests$term), ]
  gap <- abs(abs(tests$estimate / tests$se) - abs(peer[[grep("_STAT$", names(peer))]]))
  print_row(case = name, written = if (length(below)) paste("p <=", below) else "all",
            `Ockham, s` = ours, `plink2, s` = theirs, ratio = theirs / ours,
            `plink2 timed on, %` = 100 * count / length(ids),
            `median gap in statistic` = if (length(below)) "" else median(gap, na.rm = TRUE))
}

many_against_plink <- function(name, missing) {
  for (below in list(1e-5, NULL))
    against_plink(name, genotypes(variants, missing), draw_study(50), below, if (missing > 0) 0.02 else 0.2)
}

# MatrixEQTL is timed from matrices in memory, and Ockham from its files.
against_matrix_eqtl <- function(name, count = 20000L, rows = 500L, below = 1e-5) {
  stem <- genotypes(count, 0, rows)
  study <- draw_study(2000, rows)
  ours <- our_seconds(job(stem, study), "--report-below", below)
  hits <- data.table::fread(paste0(out, ".tsv"))
  system2("plink2", shQuote(c("--bfile", stem, "--export", "Av", "--out", out)), stdout = FALSE)
  calls <- data.table::fread(paste0(out, ".traw"))
  sliced <- function(x) {
    data <- MatrixEQTL::SlicedData$new(x)
    data$ResliceCombined(2000)
    data
  }
  snps <- sliced(structure(as.matrix(calls[, -(1:6)]) + 0, dimnames = list(calls$SNP, NULL)))
  genes <- sliced(t(signif(study$y, 6)))
  peer <- NULL
  theirs <- peer_seconds(function() {
    peer <<- suppressMessages(MatrixEQTL::Matrix_eQTL_engine(snps, genes, sliced(t(z[1:rows, ])),
                                                             NULL, below, verbose = FALSE))$all$eqtls
  })
  same <- setequal(paste(hits$term, hits$response), paste(peer$snps, peer$gene))
  print_row(case = name, `Ockham, s` = ours, `MatrixEQTL, s` = theirs, ratio = theirs / ours,
            hits = nrow(hits), `same hits` = if (same) "yes" else "NO")
}

few_cases <- qlogis(0.01) - var(signal) / 2

null_traits <- function(name) {
  count <- setting("rare", 3000L)
  study <- draw_study(setting("traits", 1000L), log_odds = few_cases)
  hits <- ockham(job(rare_genotypes(count), study), "--report-below", 0.05 / count, table = "tests")
  print_row(case = name, traits = ncol(study$y), seconds = attr(hits, "seconds"),
            `% with a Bonferroni hit` = 100 * length(unique(hits$response)) / ncol(study$y))
}

# The peak includes the pages of the mapped file that the process touched, which is all of them.
footprint <- function(name, stem, study, threads, ...) {
  run <- ockham(job(stem, study), ..., "-o", paste0(out, ".h5"), "--overwrite", threads = threads)
  print_row(case = name, threads = threads, seconds = attr(run, "seconds"),
            `solve, s` = summary_value(run, "solve_seconds"),
            `MB beyond the .bed` = attr(run, "megabytes") - file.size(paste0(stem, ".bed")) / 2^20)
}

# A ten-fold lasso, and its score in a second cohort. The true effects explain half of the variance.
polygenic <- function(name, effects = 1000, others = 2000L) {
  stem <- genotypes(variants, 0.01, samples + others)
  set.seed(seed + 3)
  truth <- paste0(out, ".truth")
  data.table::fwrite(data.frame(paste0("snp", sample(variants, effects) - 1L), "A", rnorm(effects)),
                     truth, sep = " ", col.names = FALSE)
  system2("plink2", shQuote(c("--bfile", stem, "--score", truth, "--out", out)), stdout = FALSE)
  genetic <- scale(data.table::fread(paste0(out, ".sscore"))$SCORE1_AVG)[, 1]
  y <- genetic + rnorm(length(genetic))
  second <- seq_along(y) > samples
  model <- paste0(out, ".h5")
  run <- ockham("lasso", paste0(stem, ".bed"), "--pheno", write_samples(cbind(y = y[!second])),
                "-y", "y", "--cv", 10, "-o", model, "--overwrite")
  score <- ockham("predict", model, paste0(stem, ".bed"), table = "predictions")$score[second]
  print_row(case = name, seconds = attr(run, "seconds"), `peak, MB` = attr(run, "megabytes"),
            `variants chosen` = summary_value(run, "size"), `R2 of score` = cor(score, y[second])^2,
            `R2 of truth` = cor(genetic[second], y[second])^2)
}

logistic <- function(name, missing) {
  against_plink(name, genotypes(logistic_variants, missing), draw_study(1, log_odds = 0))
}

cases <- list(
  linear = function(name) against_plink(name, genotypes(variants, 0.01), draw_study(1)),
  linear_complete = function(name) against_plink(name, genotypes(variants, 0), draw_study(1)),
  logistic = function(name) logistic(name, 0.01),
  logistic_complete = function(name) logistic(name, 0),
  few_samples = function(name) against_plink(name, genotypes(1000000L, 0, 500L), draw_study(1, 500)),
  rare = function(name) {
    against_plink(name, rare_genotypes(setting("rare", 3000L)), draw_study(1, log_odds = few_cases),
                  share = 0.05)
  },
  responses = function(name) many_against_plink(name, 0.01),
  responses_complete = function(name) many_against_plink(name, 0),
  eqtl = against_matrix_eqtl,
  null_traits = null_traits,
  polygenic = polygenic,
  threads = function(name) {
    for (threads in 1:2) footprint(name, genotypes(variants, 0.01), draw_study(1), threads)
  },
  million = function(name) footprint(name, genotypes(1000000L, 0.01), draw_study(1), 1),
  million_responses = function(name) {
    footprint(name, genotypes(1000000L, 0, 500L), draw_study(1000, 500), 1, "--report-below", 1e-5)
  }
)
slow <- c("null_traits", "polygenic", "threads", "million")
for (name in setting("cases", setdiff(names(cases), slow))) cases[[name]](name)
