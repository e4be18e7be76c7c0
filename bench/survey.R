# Every command in every family at its defaults, on a table of mixed columns that nothing was tuned
# to, and on ten times its rows and its columns: CPU seconds of the process, less its start-up, and peak
# memory, beside the CPU seconds of R's usual tool with the data in memory.
# parts=interfaces instead gives the wall seconds of each job through every interface, which needs
# both packages installed and the target call_cost built.
# commands=, families= and shapes= pick some; a peer is stopped after cap= seconds.
source("bench/common.R")

commands <- setting("commands", c("fit", "step", "subset", "lasso", "ridge", "screen", "stability",
                                  "compare"))
families <- setting("families", c("gaussian", "binomial", "poisson", "negbin", "multinomial", "cox"))
shapes <- list(small = c(1000, 15), rows = c(10000, 15), columns = c(1000, 150))
shapes <- shapes[setting("shapes", names(shapes))]
cap <- setting("cap", 2)

# A third each of normal, binary and skewed columns that share a factor, and one of five levels.
draw_predictors <- function(n, p) {
  x <- draw_columns(n, p - 1, 0.3) + rnorm(n, sd = 0.5)
  kind <- seq_len(p - 1) %% 3
  x[, kind == 1] <- sweep(x[, kind == 1], 2, runif(sum(kind == 1), 0, 2), ">")
  x[, kind == 2] <- exp(x[, kind == 2] / 2)
  data.frame(signif(x, 5), group = factor(sample(letters[1:5], n, TRUE, 5:1)))
}

draw_table <- function(n, p, family) {
  set.seed(seed)
  surveyed <- draw_predictors(n, p)
  linear <- drop(scale(surveyed[1:6]) %*% c(0.4, -0.3, 0.3, 0.2, -0.2, 0.1)) + 0.4 * (surveyed$group == "b")
  surveyed$y <- switch(family,
    gaussian = linear + rnorm(n), binomial = rbinom(n, 1, plogis(linear - 1.5)),
    poisson = rpois(n, exp(linear)), negbin = rnbinom(n, 2, mu = exp(linear)),
    multinomial = cut(linear + rlogis(n), c(-Inf, -1, 0.5, Inf), c("low", "middle", "high")),
    cox = ceiling(100 * rexp(n, exp(linear)))
  )
  if (family == "cox") surveyed$event <- rbinom(n, 1, 0.7)
  surveyed
}

# The call of R's own fit, which `step` and `update` evaluate again.
fit_call <- function(family, terms) {
  formula <- reformulate(terms, if (family == "cox") "survival::Surv(y, event)" else "y")
  switch(family,
    gaussian = bquote(lm(.(formula), surveyed)),
    negbin = bquote(MASS::glm.nb(.(formula), surveyed)),
    multinomial = bquote(nnet::multinom(.(formula), surveyed, trace = FALSE)),
    cox = bquote(survival::coxph(.(formula), surveyed)),
    bquote(glm(.(formula), .(family), surveyed))
  )
}

# NULL where R has no such tool.
peer_call <- function(command, family, terms) {
  x <- bquote(model.matrix(.(reformulate(terms)), surveyed)[, -1])
  y <- if (family == "cox") quote(survival::Surv(surveyed$y, surveyed$event)) else quote(surveyed$y)
  path <- function(alpha) {
    if (family != "negbin") bquote(glmnet::cv.glmnet(.(x), .(y), family = .(family), alpha = .(alpha)))
  }
  switch(command,
    fit = fit_call(family, terms), lasso = path(1), ridge = path(0),
    step = bquote(step(.(fit_call(family, "1")), .(reformulate(terms)), trace = 0)),
    screen = as.call(c(quote(list), lapply(terms, fit_call, family = family)))
  )
}

own_seconds <- function(work) sum(system.time(work, FALSE)[c("user.self", "sys.self")])
child_seconds <- function(work) sum(system.time(work, FALSE)[c("user.child", "sys.child")])
start_up <- typical(function() child_seconds(system2(program, "--version", stdout = FALSE)))

# Infinite past the cap.
time_peer <- function(call, surveyed) {
  if (is.null(call)) return(NA)
  assign("surveyed", surveyed, globalenv())
  on.exit(setTimeLimit())
  setTimeLimit(cpu = cap)
  tryCatch(own_seconds(utils::capture.output(invisible(suppressWarnings(eval(call, globalenv()))))),
           error = function(e) if (grepl("time limit", conditionMessage(e))) Inf else stop(e))
}

survey <- function(command, family, surveyed, path) {
  options <- c("--family", family, if (family == "cox") c("--status", "event"))
  run <- NULL
  ours <- max(typical(function() child_seconds(run <<- ockham(command, path, "-y", "y", options))) -
                start_up, 0.001)
  terms <- setdiff(names(surveyed), c("y", "event"))
  theirs <- time_peer(peer_call(command, family, terms), surveyed)
  print_row(command = command, family = family, shape = paste(nrow(surveyed), "x", length(terms)),
            `Ockham, s` = ours, `peak MB` = attr(run, "megabytes"),
            `R, s` = if (identical(theirs, Inf)) paste("over", cap) else theirs,
            ratio = if (identical(theirs, Inf)) paste("over", signif(cap / ours, 2)) else theirs / ours)
}

# The last line that a program prints is the seconds of its call.
printed_seconds <- function(program, ...) {
  typical(function() as.numeric(utils::tail(system2(program, shQuote(c(...)), stdout = TRUE), 1)))
}

python_call <- "import sys, time, ockham, pandas
frame, options = pandas.read_csv(sys.argv[2]), dict(zip(sys.argv[3::2], sys.argv[4::2]))
start = time.perf_counter()
getattr(ockham, sys.argv[1])(frame, 'y', threads=1, quiet=True, **options)
print(time.perf_counter() - start)"

# The packages are given the table in memory, and the others read its file.
survey_interfaces <- function(command, family, surveyed, path) {
  own <- c(family = family, if (family == "cox") c(status = "event"))
  job <- c(command = command, data = path, response = "y", own)
  job_file <- tempfile(fileext = ".yaml")
  writeLines(paste0(names(job), ": ", job), job_file)
  from_file <- c("run", job_file, "--overwrite")
  pairs <- function(options) c(rbind(names(options), options))
  process <- function(...) typical(function() attr(ockham(...), "seconds"))
  in_r <- c(list(surveyed, "y", method = command, threads = 1, quiet = TRUE), own)
  print_row(command = command, family = family, shape = paste(dim(surveyed), collapse = " x "),
            `command line` = process(command, path, "-y", "y", rbind(paste0("--", names(own)), own)),
            `job file` = process(from_file), `two ranks` = process(from_file, ranks = 2),
            C = printed_seconds(file.path(dirname(program), "call_cost"), pairs(job), "threads", 1),
            Python = printed_seconds("/usr/bin/python3", "-W", "ignore", "-c", python_call, command, path, pairs(own)),
            R = peer_seconds(function() suppressWarnings(do.call(ockham::ockham, in_r))))
}

measure <- if (setting("parts", "peers") == "interfaces") survey_interfaces else survey
for (package in c("glmnet", "survival", "MASS", "nnet")) loadNamespace(package)
for (command in commands) for (family in families) for (shape in shapes) {
  surveyed <- draw_table(shape[1], shape[2], family)
  path <- tempfile(fileext = ".csv")
  data.table::fwrite(surveyed, path)
  measure(command, family, surveyed, path)
}
