# Visits a year: the best Poisson model of each size, with the years observed as the exposure.
command: subset
data: clinic.csv
response: visits
family: poisson
exposure: years
use: [age, sex, dose, marker, z1, z2, z3]
