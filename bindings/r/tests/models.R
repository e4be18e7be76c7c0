# Every kind of input gives R's own fit, and results survive saving.
library(ockham)
library(survival)

same <- function(found, expected) {
  stopifnot(all.equal(found, expected, tolerance = 1e-6, check.attributes = FALSE))
}
fails <- function(call, pattern) {
  stopifnot(grepl(pattern, tryCatch(is.null(call), ockham_error = conditionMessage)))
}

cars <- transform(mtcars, cyl = factor(cyl, c(8, 4, 6)), am = am == 1, gear = paste0("g", gear))
cars$wt[3] <- NA
degree <- 2L
outside <- sin(1:32)
for (formula in c(log(mpg) ~ wt * cyl + am + gear, mpg ~ poly(hp, 2) + I(wt^2))) {
  fit <- suppressMessages(ockham(formula, cars))
  theirs <- lm(formula, cars)
  stopifnot(identical(names(coef(fit)), names(coef(theirs))), nobs(fit) == 31)
  same(coef(fit), coef(theirs))
  same(confint(fit, 2:3), confint(theirs, 2:3))
  same(predict(fit, cars, interval = "prediction", level = 0.9, quiet = TRUE),
       predict(theirs, cars, interval = "prediction", level = 0.9))
}
same(coef(ockham(mpg ~ poly(hp, degree) + outside, data = cars, weights = cars$qsec)),
     coef(lm(mpg ~ poly(hp, degree) + outside, cars, weights = qsec)))
same(coef(ockham(carb ~ hp, cars, family = poisson, weights = qsec, offset = log(disp),
                 dispersion = "fixed")),
     coef(glm(carb ~ hp, poisson, cars, weights = qsec, offset = log(disp))))
same(coef(ockham(formula = vs ~ mpg, data = cars)), coef(glm(vs ~ mpg, binomial, cars)))

x <- as.matrix(mtcars[c("hp", "vs", "carb")])
theirs <- lm(mtcars$mpg ~ x)
forms <- list(x, unname(x), `storage.mode<-`(x, "integer"), as.data.frame(x),
              Matrix::Matrix(x, sparse = TRUE))
for (form in forms) {
  fit <- ockham(form, mtcars$mpg, test = list(form[1:5, ], mtcars$mpg[1:5]), quiet = TRUE)
  same(coef(fit), coef(theirs))
  same(predict(fit, unname(x)), fitted(theirs))
  same(fit$summary$test_error, mean(residuals(theirs)[1:5]^2))
}
counts <- ockham(x[, 1:2], mtcars$carb, family = "poisson", offset = log(mtcars$wt))
same(predict(counts, x[, 1:2], offset = log(mtcars$wt)),
     fitted(glm(carb ~ hp + vs, poisson, mtcars, offset = log(wt))))
kept <- ockham(x, mtcars$mpg, "lasso", lambda = 100, penalty_factors = c(vs = 0))
same(coef(kept), coef(lm(mpg ~ vs, mtcars)))

times <- with(lung, Surv(time, status))
expected <- coef(coxph(times ~ age + sex, lung))
same(coef(ockham(Surv(time, status) ~ age + sex, lung)), expected)
same(coef(ockham(times ~ age + sex, lung)), expected)
same(coef(ockham(as.matrix(lung[c("age", "sex")]), times)), expected)

fit <- ockham(x, mtcars$mpg, method = "subset")
same(predict(fit, x[2, ]), predict(fit, x)[2])
file <- tempfile()
for (version in 2:3) {
  saveRDS(fit, file, version = version)
  same(predict(readRDS(file), x), predict(fit, x))
}
stopifnot(identical(ockham_load(ockham_save(readRDS(file), tempfile()))$tables, fit$tables),
          any(grepl("<svg", readLines(ockham_report(fit, tempfile())))))
job <- ockham_job(log(mpg) ~ wt + cyl + am, cars, file = tempfile(fileext = ".yaml"))
expected <- coef(lm(log(mpg) ~ wt + cyl + am, cars))
same(coef(ockham_run(job, quiet = TRUE))[names(expected)], expected)

fails(ockham(mpg ~ ., mtcars, "subset", max_siz = 2), "did you mean `max_size`")
fails(ockham(vs ~ mpg, mtcars, family = binomial("probit")), "logit link")
fails(ockham(mpg ~ x, mtcars), "matrix `x`")
fails(ockham(x, 1:3), "has 3 rows")
fails(ockham(x, x), "one column")
fails(ockham(x, Surv(1:32, 2:33, rep(1, 32))), "right-censored")
fails(predict(fit, unname(x[, 1:2])), "2 unnamed columns")
fails(confint(fit, level = 0.9), "level = 0.1")
fails(coef(kept, s = "lambda.1se"), "`s`")
stopifnot(grepl("separat", tryCatch(ockham(x, x[, 1] > 150), ockham_warning = conditionMessage)))

# A sweep's lists keep their elements apart.
cells <- ockham(method = "simulate", coefficients = list(c(1, 2), 3, c(0, 0.5)), replicates = 2,
                methods = list("fit", list(method = "subset", name = "one", max_size = 1)))
stopifnot(identical(unique(cells$tables$cells$coefficients), c("1,2", "3", "0,0.5")),
          identical(unique(cells$tables$cells$method), c("fit", "one")))
stopifnot(ockham(method = "simulate", coefficients = diag(2), methods = "fit")$summary$cells == 2,
          ockham(method = "simulate", coefficients = 1:2, methods = "fit")$summary$cells == 1)
stopifnot(ockham(method = "simulate", design = x, methods = "fit", replicates = 2)$summary$n == 32)

# Calls as R's users write them.
theirs <- lm(mpg ~ hp + vs + carb, mtcars)
few <- mtcars[c("mpg", "hp", "vs", "carb")]
for (fit in list(ockham(few, mpg ~ .), ockham("mpg ~ .", few), ockham(few, few$mpg))) {
  same(coef(fit), coef(theirs))
}
same(list(fitted(fit), residuals(fit), deviance(fit)),
     list(fitted(theirs), residuals(theirs), deviance(theirs)))
fails(residuals(kept), "no residuals")
fails(ockham(x, few$mpg, "forward"), "`method` is one of")
fails(ockham(few$mpg ~ few$hp), "columns alone")
fails(ockham(mpg ~ hp, few, na.action = na.omit), "unknown option")
rates <- glm(carb ~ hp, poisson, mtcars, weights = qsec^degree, offset = log(disp))
fit <- ockham(carb ~ hp, mtcars, family = poisson, weights = qsec^degree, offset = log(disp),
              dispersion = "fixed")
same(predict(fit, mtcars[3:5, ], type = "link"), predict(rates, mtcars[3:5, ]))
same(predict(ockham(Surv(time, status) ~ age, lung), lung[1:2, ], times = c(100, 300)),
     t(summary(survfit(coxph(Surv(time, status) ~ age, lung), lung[1:2, ]), c(100, 300))$surv))
pdf(NULL)
fails(plot(plot(ockham(mpg ~ 1, mtcars, "lasso")), "path"), "figures are: coefficients")
fails(plot(ockham(Surv(time, status) ~ 1, lung)), "empty")
fails(plot(ockham(x, few$mpg, "screen", report_below = 1e-99, quiet = TRUE)), "empty")
tested <- ockham(mpg ~ hp, mtcars, offset = log(disp), test = mtcars)
same(tested$summary$test_error, mean(residuals(lm(mpg ~ hp, mtcars, offset = log(disp)))^2))
stopifnot(nobs(ockham(cbind(few, g = c("", "a", "b", "a")), "mpg", na_values = "")) == 24,
          ockham(x, replace(x[, 1:2], 1, -9), "screen")$tables$responses$n == 32)
shuffled <- mtcars[32:1, c("mpg", "qsec")]
tests <- ockham(cbind(IID = rownames(x), few["hp"]), method = "screen", responses = shuffled)
same(tests$tables$tests$estimate, coef(lm(cbind(mpg, qsec) ~ hp, mtcars))[2, ])

# The likelihood counts its parameters and observations as R's own fits do.
same_likelihood <- function(fit, theirs) {
  same(c(logLik(fit), AIC(fit), BIC(fit)), c(logLik(theirs), AIC(theirs), BIC(theirs)))
}
same_likelihood(ockham(mpg ~ hp + I(2 * hp) + wt, cars, weights = qsec, quiet = TRUE),
                lm(mpg ~ hp + I(2 * hp) + wt, cars, weights = qsec))
same_likelihood(ockham(vs ~ mpg, cars), glm(vs ~ mpg, binomial, cars))
same_likelihood(ockham(carb ~ hp, cars, family = poisson), glm(carb ~ hp, poisson, cars))
same_likelihood(ockham(times ~ age + sex, lung), coxph(times ~ age + sex, lung))
same_likelihood(ockham(mpg ~ wt + drat, mtcars, "subset"), lm(mpg ~ wt, mtcars))
fails(logLik(kept), "no likelihood")

# An interrupt, or an error in a progress function, ends a search that would take years.
set.seed(1)
noise <- matrix(rnorm(400 * 151), 400)
search <- function(progress) {
  ockham(noise[, -1], noise[, 1], "subset", max_size = 75, time_limit = 60, threads = 1,
         progress = progress)
}
interrupt <- function(report) tools::pskill(Sys.getpid(), tools::SIGINT)
stopifnot(identical(tryCatch(search(interrupt), interrupt = function(condition) "ended"), "ended"))
stopifnot(identical(tryCatch(search(function(report) stop("enough")), error = conditionMessage),
                    "enough"))
same(coef(ockham(x, mtcars$mpg)), coef(theirs))
