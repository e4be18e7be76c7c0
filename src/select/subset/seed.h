/* Good models to start from, which make the ceilings low before the first branch. They are also the
 * answer at every size that is not proved. */
#ifndef OCK_SELECT_SUBSET_SEED_H
#define OCK_SELECT_SUBSET_SEED_H

#include "kernel/isa.h"
#include "select/subset/search.h"

/* Makes incumbent a model of every size that can be reached greedily. Past the deadline, or after
 * a request to stop, it spends no time on making them good. */
ock_status ock_search_seed(ock_search *search, int threads, ock_error *error);

/* For a search with unproved sizes: goes on with local search from the incumbents. */
ock_status ock_search_polish(ock_search *search, int threads, ock_error *error);

/* Forward and then backward selection by least squares among the columns that can enter alone, with
 * each model improved by swaps and offered. A binary response is treated as a number. Swaps stop
 * after `allowance` nanoseconds of counted work. A `thorough` search may take as much again, for
 * the models of stepwise search and the neighbours of each size's best. */
typedef ock_status ock_exchanger(ock_acceptance *acceptance, const ock_limits *limits,
                                 double allowance, bool thorough);
OCK_ISA_DECLARE(ock_exchanger, ock_exchange);

#endif
