# Days in hospital vary more than Poisson's family allows, so the search uses the negative binomial.
command: step
data: clinic.csv
response: days
family: negbin
criterion: bic
use: [age, sex, dose, marker, z1, z2, z3]
