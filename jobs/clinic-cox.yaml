# Months to death: the best Cox model of each size, with a baseline hazard for each site.
# Then `ockham predict clinic-cox.h5 clinic.csv --times 12,36` gives survival probabilities.
command: subset
data: clinic.csv
response: months
status: died
strata: site
use: [age, sex, dose, marker, z1, z2, z3]
