/* Problems for the subset search, and its answers by brute force. */
#ifndef TEST_SUBSETS_H
#define TEST_SUBSETS_H

#include "select/subset/subset.h"
#include "support/check.h"
#include "support/problem.h"

/* The seed also picks the correlation, and whether there are weights. */
problem *draw_subset_problem(uint64_t seed, size_t rows, size_t columns, ock_family family,
                             ock_arena *arena);

/* A size limit and a number of models of each size, which vary with the seed. */
ock_subset_options options_for(uint64_t seed);

/* The usual number, times OCKHAM_MORE_SEEDS if a longer run sets that. */
uint64_t count_seeds(uint64_t usual);

size_t any_column(problem *made);

/* Sets a random column to a · one column + b · another + noise. */
void overwrite(problem *made, double a, double b, double noise);

/* Joins some columns into factors and, under a hierarchy, gives terms random parents. */
void make_terms(problem *made, bool hierarchy);

ock_status search_subsets(const problem *made, const ock_subset_options *options, int threads,
                          ock_path *path);

/* One bit for each of the model's columns. */
uint32_t bits_of(const ock_model *model);

/* Searches with and without local search, for all sizes and for the best one. With a `tolerance`,
 * rounding may choose among models that close. */
void check_against_brute_force(const problem *made, ock_subset_options options, double tolerance,
                               uint64_t seed);

#endif
