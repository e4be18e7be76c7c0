# Best subset against the lasso on the prostate data's own columns, with a known truth.
command: simulate
design: prostate.csv
drop: [lpsa, train]
coefficients: [0.6, 0.6, 0, 0, 0.7]
snr: [0.5, 2, 8]
noise: [normal, "t:3"]
methods: [fit, subset, lasso]
