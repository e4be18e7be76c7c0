# Each gene's expression against the variants within 200 kb of it.
# Run make_study.py in this folder first.
command: screen
data: [chr1.bed, chr2.bed, chr3.bed]
covar: covar.txt
responses: expression.txt
response-positions: genes.txt
cis: 200000
correction: bh
