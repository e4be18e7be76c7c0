# Best subset, forward stepwise, the lasso and the relaxed lasso, in the "low" and "medium" settings
# of Hastie, Tibshirani and Tibshirani (2020), Statistical Science 35(4). `shrunken` is best
# subset with a ridge term (docs/shrink.md), whose size and lambda are tuned together.
#
# It departs from the paper in three ways:
# - Subsets stop at size 12 rather than 50, and each fit has 1.5 seconds, since the middle sizes of
#   correlated noise are slow to prove. The summary says how many fits are proved, and `at_limit` how
#   often size 12 was chosen. Unproved sizes can differ from run to run.
# - The relaxed lasso is the least-squares refit alone, not a tuned blend of it with the lasso.
# - Every method fits an intercept.
command: simulate
n: [100, 500]
p: [10, 100]
paired: true
nonzero: 5
beta: first
rho: [0, 0.35, 0.7]
snr: [0.05, 0.08511, 0.1449, 0.2466, 0.4198, 0.7146, 1.216, 2.071, 3.525, 6]
replicates: 10
tune: validation
methods:
  - {method: subset, max-size: 12, time-limit: 1.5}
  - {method: subset, name: shrunken, shrink: auto, max-size: 12, time-limit: 1.5}
  - {method: step, direction: forward, max-size: 50}
  - lasso
  - relaxed
