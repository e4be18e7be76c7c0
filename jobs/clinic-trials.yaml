# Positive tests out of those taken: a logistic fit to counts.
command: fit
data: clinic.csv
response: positive
trials: tests
use: [age, sex, dose, marker, z1, z2, z3]
