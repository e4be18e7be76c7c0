# A measured trait and a rare disease against three chromosomes, with one correction.
# Run make_study.py in this folder first.
command: screen
data: [chr1.bed, chr2.bed, chr3.bed]
pheno: pheno.txt
covar: covar.txt
response: [height, disease]
mac: 5
