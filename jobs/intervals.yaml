# Ordinary intervals after a search cover too seldom; selective ones keep their 95%, and are longer.
command: simulate
n: 100
p: 10
coefficients: [1, 0.5]
snr: [0.02, 0.1, 0.5]
replicates: 200
methods:
  - fit
  - {method: forward, name: naive, inference: naive}
  - {method: forward, name: selective, inference: selective}
