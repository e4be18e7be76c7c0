# A polygenic score for height, which `ockham predict score.h5 cohort2.bed` applies to a second cohort.
# Run make_study.py in this folder first.
command: lasso
data: [chr1.bed, chr2.bed, chr3.bed]
pheno: pheno.txt
covar: covar.txt
response: height
maf: 0.05
rule: 1se
