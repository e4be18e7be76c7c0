# Every method and family prints and plots. Where OCKHAM_PROGRAM names the program, it gives the
# same tables as that.
library(ockham)

program <- Sys.getenv("OCKHAM_PROGRAM")
options <- ockham_options()
split_at_commas <- function(text) strsplit(text, ",")[[1]]
csv <- tempfile(fileext = ".csv")
stored <- tempfile()
pdf(NULL)

comparable <- function(result) {
  tables <- result$tables[!names(result$tables) %in% c("about", "notes")]
  tables$summary <- tables$summary[!endsWith(tables$summary$key, "seconds"), ]
  lapply(tables, function(table) table[!endsWith(names(table), "seconds")])
}

check <- function(method, given, ...) {
  given <- c(given[names(given) %in% ockham_options(method)$argument], threads = 1)
  call <- c(list(..., method = method, quiet = TRUE), given)
  result <- tryCatch(suppressWarnings(do.call(ockham, call)), ockham_error = function(e) NULL)
  if (nzchar(program)) {
    words <- c(method, if (...length() > 0) c(csv, "-y", "y"), "-o", stored, "--overwrite",
               paste0("--", chartr("_", "-", names(given)), "=", given))
    stopifnot(is.null(result) == (system2(program, words, stdout = FALSE, stderr = FALSE) != 0))
  }
  if (is.null(result)) return(stopifnot(!given$family %in% c("gaussian", "binomial")))
  # The df of a multinomial ridge fit, and so its criteria, carry rounding of about 1e-5.
  is_coarse <- given$family == "multinomial" & method %in% c("ridge", "compare")
  if (nzchar(program)) {
    stopifnot(all.equal(comparable(result), comparable(ockham_load(stored)),
                        tolerance = ifelse(is_coarse, 1e-4, 1e-7)))
  }
  stopifnot(length(capture.output(plot(result), result, summary(result))) > 10)
  if (!is.null(result$tables[["path"]])) plot(result, "path_coefficients", main = method)
}

set.seed(1)
data <- data.frame(a = rnorm(120), b = c(NA, rnorm(119)), g = c("u", "v", "w"))
noisy <- data$a + rlogis(120)
responses <- list(
  gaussian = list(y = noisy), binomial = list(y = noisy > 0),
  poisson = list(y = rpois(120, exp(data$a / 2))),
  negbin = list(y = rnbinom(120, 2, mu = exp(data$a / 2))),
  multinomial = list(y = cut(noisy, c(-Inf, -1, 1, Inf), c("p", "q", "r"))),
  cox = list(y = rexp(120, exp(data$a / 2)), d = c(0, 1, 1, 1))
)
quicker <- list(cv = 3, lambda_count = 8, halves = 4)
for (family in split_at_commas(options$choices[options$argument == "family"])[-1]) {
  write.csv(cbind(data, responses[[family]]), csv, row.names = FALSE)
  given <- c(quicker, family = family, status = if (family == "cox") "d")
  for (method in split_at_commas(options$commands[options$argument == "weights"])) {
    check(method, given, read.csv(csv), "y")
  }
}
check("simulate", list(n = 30, p = 6, replicates = 3, methods = "subset", family = "gaussian"))
