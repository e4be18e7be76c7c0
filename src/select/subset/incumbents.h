/* The best models found so far, by size.
 *
 * Models are ordered by key and then by their columns, so the order never depends on who found them
 * when. A key is a loss rounded to 34 bits, which lets equal losses tie despite rounding. */
#ifndef OCK_SELECT_SUBSET_INCUMBENTS_H
#define OCK_SELECT_SUBSET_INCUMBENTS_H

#include "select/subset/problem.h"

/* A key stands for the losses within this share of it, at most. */
#define OCK_KEY_SPREAD 0x1p-34

typedef struct {
    double key;
    size_t columns[];
} ock_incumbent;

/* Zeroed incumbents may be freed. */
typedef struct {
    const ock_subset_problem *problem;
    size_t top;
    ock_buffer *lists; /* by size: up to `top` entries, best first */
    bool *unfitted;    /* by size: a model's fit failed, so the size cannot be proved */
    bool failed;
} ock_incumbents;

double ock_key_of(const ock_subset_problem *problem, double loss);

/* Negative if the model comes before the entry, and 0 if it is the entry. */
int ock_incumbent_compare(double key, const size_t *columns, size_t size,
                          const ock_incumbent *entry);

ock_status ock_incumbents_open(const ock_subset_problem *problem, size_t top,
                               ock_incumbents *incumbents, ock_error *error);
void ock_incumbents_free(ock_incumbents *incumbents);

size_t ock_incumbents_count(const ock_incumbents *incumbents, size_t size);
const ock_incumbent *ock_incumbents_entry(const ock_incumbents *incumbents, size_t size,
                                          size_t index);
/* The entry that a newcomer has to beat, or NULL while there is room. */
const ock_incumbent *ock_incumbents_bar(const ock_incumbents *incumbents, size_t size);

/* Returns whether the model was new and good enough. O(top · size). */
bool ock_incumbents_add(ock_incumbents *incumbents, double key, const size_t *columns, size_t size);

/* For a problem with `only_best`: an entry's criterion, and the one that a newcomer has to beat,
 * which is infinite while there is room. */
double ock_incumbents_score(const ock_incumbents *incumbents, size_t size, size_t index);
double ock_incumbents_score_bar(const ock_incumbents *incumbents);
/* How many entries of each size are among the `top` of least score. Smaller sizes win ties. */
void ock_incumbents_winners(const ock_incumbents *incumbents, size_t *counts);

/* Of each size: every entry, the bar if there is one, or the last entry so far. */
typedef enum { OCK_PACK_ALL, OCK_PACK_BARS, OCK_PACK_LAST } ock_packing;

/* Unpacking adds the entries, and the sizes with failed fits. */
void ock_incumbents_pack(const ock_incumbents *incumbents, ock_packing packing, ock_buffer *buffer);
ock_status ock_incumbents_unpack(ock_incumbents *incumbents, ock_reader *reader, ock_error *error);

#endif
