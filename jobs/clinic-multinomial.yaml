# Three types of disease: a multinomial lasso, with folds stratified by type.
command: lasso
data: clinic.csv
response: type
rule: 1se
use: [age, sex, dose, marker, z1, z2, z3]
