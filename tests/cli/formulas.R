# Writes formulas.tsv, R's answers for test_formula.py. Run it at the top of the checkout.
library(splines)
train <- read.csv("jobs/readmissions.csv", check.names = FALSE, na.strings = "")[-1]
new <- read.csv("jobs/readmissions-new.csv", check.names = FALSE, na.strings = "")[1:5, ]
formulas <- c(
  "days ~ 1",
  "days ~ .",
  "log(days) ~ . - ward + I(age^2)",
  "sqrt(days) ~ age * sex",
  "log1p(days) ~ smoking:age",
  "days ~ sex + sex:age",
  "days ~ age + smoking:age",
  "days ~ sex:smoking",
  "days ~ smoking + sex:smoking:age",
  "days ~ sex * insured * age * bmi",
  "days ~ (age + sex + smoking)^2 - sex:smoking",
  "days ~ (age + bmi + insured + sex)^3",
  "days ~ (sex + insured)/age",
  "days ~ age:sex + age:insured + insured:sex:bmi",
  "days ~ bmi:age + age + `blood pressure`*sex",
  "`blood pressure` ~ poly(age,3) + smoking",
  "days ~ poly(age, degree=2):sex + poly(`blood pressure`, 1)",
  "age ~ poly(log(days), 2, raw=TRUE) * insured",
  "days ~ ns(age, 4) + bmi",
  "log(days) ~ ns(bmi, df=3) * sex + ns(age, 1)",
  "age ~ ns(log(days), 2) + ns(`blood pressure`, knots=c(140,120))",
  "days ~ factor(floor(age/50)) * sex",
  "I(days/age*100) ~ I(-bmi^2+1e5/(age-.5)) + exp(-age/1000) + log(age, 2):sex",
  "days ~ I(age>=65) * I(ward=='cardiac' | !insured) + I(0.0001*bmi**-1)",
  "days ~ sin(2*pi*age/12) + abs(age - 60):insured + log10(bmi)",
  "outcome ~ . - ward",
  "outcome ~ ns(age, 3) + log(days) + smoking",
  "factor(insured) ~ sex * poly(age, 2) + sqrt(days)",
  "I(days > 5) ~ smoking/age + `blood pressure`",
  "sex ~ (age + log(days) + insured)^2"
)
for (column in c("outcome", "sex")) train[[column]] <- factor(train[[column]])
answer <- function(text) {
  formula <- as.formula(text)
  if (is.numeric(eval(formula[[2]], train))) {
    fit <- lm(formula, train)
  } else {
    fit <- glm(formula, binomial, train, control = list(epsilon = 1e-14))
  }
  predicted <- suppressWarnings(predict(fit, new, type = "response"))
  numbers <- function(values) paste(signif(values, 10), collapse = " ")
  paste(text, paste(names(coef(fit)), collapse = ";"), numbers(coef(fit)), numbers(predicted),
    sep = "\t"
  )
}
writeLines(vapply(formulas, answer, ""), "tests/cli/formulas.tsv")
