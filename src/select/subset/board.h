/* The best models found so far, by size.
 *
 * Models are ordered by key and then by their columns, so the order never depends on who found them
 * when. A key is a loss rounded to 34 bits, which lets equal losses tie despite rounding. */
#ifndef OCK_SELECT_SUBSET_BOARD_H
#define OCK_SELECT_SUBSET_BOARD_H

#include "select/subset/problem.h"

/* A key stands for the losses within this share of it, at most. */
#define OCK_KEY_SPREAD 0x1p-34

typedef struct {
    double key;
    size_t columns[];
} ock_finding;

/* A zeroed board may be freed. */
typedef struct {
    const ock_subset_problem *problem;
    size_t top;
    ock_buffer *lists; /* by size: up to `top` entries, best first */
    bool *unfitted;    /* by size: a model's fit failed, so the size cannot be proved */
    bool failed;
} ock_board;

double ock_key_of(const ock_subset_problem *problem, double loss);

/* Negative if the model comes before the entry, and 0 if it is the entry. */
int ock_finding_compare(double key, const size_t *columns, size_t size, const ock_finding *entry);

ock_status ock_board_open(const ock_subset_problem *problem, size_t top, ock_board *board,
                          ock_error *error);
void ock_board_free(ock_board *board);

size_t ock_board_count(const ock_board *board, size_t size);
const ock_finding *ock_board_entry(const ock_board *board, size_t size, size_t index);
/* The entry that a newcomer has to beat, or NULL while there is room. */
const ock_finding *ock_board_bar(const ock_board *board, size_t size);

/* Returns whether the model was new and good enough. O(top · size). */
bool ock_board_add(ock_board *board, double key, const size_t *columns, size_t size);

/* For a problem with `only_best`: an entry's criterion, and the one that a newcomer has to beat,
 * which is infinite while there is room. */
double ock_board_score(const ock_board *board, size_t size, size_t index);
double ock_board_score_bar(const ock_board *board);
/* How many entries of each size are among the `top` of least score. Smaller sizes win ties. */
void ock_board_winners(const ock_board *board, size_t *counts);

/* Of each size: every entry, the bar if there is one, or the last entry so far. */
typedef enum { OCK_PACK_ALL, OCK_PACK_BARS, OCK_PACK_LAST } ock_packing;

/* Unpacking adds the entries, and the sizes with failed fits. */
void ock_board_pack(const ock_board *board, ock_packing packing, ock_buffer *buffer);
ock_status ock_board_unpack(ock_board *board, ock_reader *reader, ock_error *error);

#endif
