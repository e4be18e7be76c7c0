#include "select/subset/local.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/indices.h"
#include "base/util.h"
#include "select/subset/tree.h"

/* A nominee must promise to lower the loss by this share. */
static const double LEAST_GAIN = 1e-9;
/* Where only the best model is wanted, sizes are passed over whose criterion is worse than the best
 * by more than this many useless columns would make it. */
enum { MARGIN_COLUMNS = 5 };
/* Terms that are tried, at most, to fill or mend a size. */
enum { MOST_EXTENSIONS = 3 };

typedef struct {
    double loss; /* infinite while there is no model */
    size_t *columns;
} entry;

typedef struct ock_local_size {
    entry best;
    ock_path fit;  /* of the best, if it was at hand */
    bool explored; /* the best has nominated its neighbours */
    entry nominees[OCK_MOVE_KINDS];
    double rank; /* of what there is to do here, the least first; infinite if there is nothing */
} local_size;

ock_status ock_local_open(const ock_subset_problem *problem, ock_local_search *search,
                          ock_error *error)
{
    const size_t sizes = problem->largest + 1;
    search->problem = problem;
    search->last = problem->largest;
    search->sizes = OCK_NEW(&search->arena, local_size, sizes);
    search->moves = ock_arena_alloc(&search->arena, sizes, sizeof *search->moves);
    OCK_CHECK_MEMORY(&search->arena, error);
    for (local_size *own = search->sizes; own < search->sizes + sizes; own++)
        own->rank = own->best.loss = own->nominees[0].loss = own->nominees[1].loss = INFINITY;
    return OCK_OK;
}

void ock_local_search_free(ock_local_search *search)
{
    for (size_t size = 0; search->sizes && size <= search->problem->largest; size++)
        ock_path_free(&search->sizes[size].fit);
    ock_arena_free(&search->arena);
    *search = (ock_local_search){0};
}

/* ---- The table of sizes ---- */

static bool is_promising(const ock_local_search *search, size_t size, double loss)
{
    const double best = search->sizes[size].best.loss;
    return best > search->problem->perfect && loss < best * (1 - LEAST_GAIN);
}

/* The most promising nominee of the size, or NULL. */
static entry *next_nominee(const ock_local_search *search, size_t size)
{
    entry *nominees = search->sizes[size].nominees;
    entry *next = &nominees[nominees[1].loss < nominees[0].loss];
    return is_promising(search, size, next->loss) ? next : NULL;
}

static void update_rank(const ock_local_search *search, size_t size)
{
    local_size *own = &search->sizes[size];
    const entry *nominee = next_nominee(search, size);
    const double loss = nominee ? nominee->loss : own->explored ? INFINITY : own->best.loss;
    const double rank = search->problem->scored
                            ? fmin(ock_subset_score(search->problem, loss, size), DBL_MAX)
                            : (double)size;
    own->rank = isinf(loss) ? INFINITY : rank;
}

/* Gives the entry this loss, and returns where its columns go; NULL if memory has run out. */
static size_t *set_entry(ock_local_search *search, entry *target, size_t size, double loss)
{
    if (!target->columns)
        target->columns = OCK_NEW(&search->arena, size_t, size + 1);
    if (target->columns)
        target->loss = loss;
    return target->columns;
}

static void set_best(ock_local_search *search, const size_t *columns, size_t size, double loss)
{
    local_size *own = &search->sizes[size];
    if (set_entry(search, &own->best, size, loss))
        memcpy(own->best.columns, columns, size * sizeof *columns);
    ock_path_free(&own->fit);
    own->explored = loss <= search->problem->perfect;
    if (own->explored && search->problem->ends_past_perfect)
        search->last = ock_min(search->last, 2 * size + MARGIN_COLUMNS);
    update_rank(search, size);
}

/* Where the columns of a nominee go, or NULL if it is of no use. */
static size_t *admit(ock_local_search *search, size_t size, size_t kind, double loss)
{
    entry *nominee = &search->sizes[size].nominees[kind];
    if (!(loss < nominee->loss) || !is_promising(search, size, loss))
        return NULL;
    size_t *columns = set_entry(search, nominee, size, loss);
    update_rank(search, size);
    return columns;
}

void ock_local_nominate(ock_local_search *search, const size_t *columns, size_t size, double loss)
{
    size_t *target = admit(search, size, OCK_ADDITION, loss);
    if (target)
        memcpy(target, columns, size * sizeof *columns);
}

static bool is_best(const local_size *own, const size_t *columns, size_t size)
{
    return isfinite(own->best.loss) &&
           memcmp(own->best.columns, columns, size * sizeof *columns) == 0;
}

const ock_model *ock_local_fit(const ock_local_search *search, const size_t *columns, size_t size)
{
    const local_size *own = search->sizes ? &search->sizes[size] : NULL;
    return own && own->fit.count > 0 && is_best(own, columns, size) ? own->fit.models : NULL;
}

static void adopt_found(ock_local_search *search, const ock_acceptance *acceptance)
{
    for (size_t size = 0; size <= search->problem->largest; size++) {
        if (ock_incumbents_count(&acceptance->found, size) == 0)
            continue;
        const ock_incumbent *found = ock_incumbents_entry(&acceptance->found, size, 0);
        if (is_promising(search, size, found->key))
            set_best(search, found->columns, size, found->key);
    }
}

/* ---- Steps ---- */

/* Returns whether the model is a valid one. */
static bool try_model(ock_local_search *search, ock_acceptance *acceptance, const size_t *columns,
                      size_t size)
{
    local_size *own = &search->sizes[size];
    if (is_best(own, columns, size))
        return true;
    OCK_SCOPED(ock_path, fit);
    const double loss = ock_acceptance_fit(acceptance, columns, size, &fit);
    if (loss < own->best.loss) {
        set_best(search, columns, size, loss);
        own->fit = fit;
        fit = (ock_path){0};
    }
    return isfinite(loss);
}

static void try_nominee(ock_local_search *search, ock_acceptance *acceptance, entry *nominee,
                        size_t size)
{
    nominee->loss = INFINITY;
    try_model(search, acceptance, nominee->columns, size);
    update_rank(search, size);
}

static ock_status open_quadratic(ock_local_search *search, ock_error *error)
{
    const ock_subset_problem *problem = search->problem;
    const ock_dataset *data = problem->sample->data;
    ock_arena *arena = &search->arena;
    search->quadratic = (ock_quadratic){
        .problem = problem,
        .products = OCK_NEW(arena, double, (problem->largest + 1) * (problem->width + 1)),
        .responses = OCK_NEW(arena, double, problem->width),
        .blocks = OCK_NEW(arena, double *, data->term_count),
        .cache = OCK_NEW(arena, double *, problem->width + 1),
        .arena = arena};
    for (size_t t = 0; !arena->failed && t < data->term_count; t++)
        search->quadratic.blocks[t] =
            OCK_NEW(arena, double, data->terms[t].width * data->terms[t].width);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static ock_status find_moves(ock_local_search *search, const ock_model *fit, bool may_drop,
                             ock_error *error)
{
    const ock_node_ops *ops = search->problem->ops;
    if (ops->find_moves)
        return ops->find_moves(&search->quadratic, may_drop, search->moves, error);
    OCK_TRY(ops->expand(&search->quadratic, fit, error));
    return ock_find_moves(&search->quadratic, may_drop, search->moves, error);
}

/* Nominates the neighbours of the size's best model. */
static ock_status explore(ock_local_search *search, ock_acceptance *acceptance, size_t size,
                          bool may_drop)
{
    const ock_subset_problem *problem = search->problem;
    local_size *own = &search->sizes[size];
    own->explored |= may_drop;
    update_rank(search, size);
    may_drop &= !problem->sample->data->family->by_class; /* see ock_expand_classes */
    if (!search->quadratic.problem)
        OCK_TRY(open_quadratic(search, acceptance->error));
    if (problem->iterative && !problem->ops->find_moves && own->fit.count == 0 &&
        isinf(ock_acceptance_fit(acceptance, own->best.columns, size, &own->fit)))
        return OCK_OK;
    search->quadratic.size = size;
    search->quadratic.columns = own->best.columns;
    OCK_TRY(find_moves(search, own->fit.models, may_drop, acceptance->error));
    for (size_t other = 0; other <= problem->largest; other++)
        for (size_t kind = 0; problem->wanted[other] && kind < OCK_MOVE_KINDS; kind++) {
            const ock_term_move move = search->moves[other][kind];
            size_t *columns = admit(search, other, kind, fmax(own->best.loss + move.rise, 0));
            if (columns)
                ock_apply_move(problem, own->best.columns, size, move, columns);
        }
    return OCK_OK;
}

/* The worst rank that is worth any work. */
static double last_rank(const ock_local_search *search)
{
    const ock_subset_problem *problem = search->problem;
    double last = INFINITY;
    for (size_t size = 0; problem->only_best && size <= problem->largest; size++)
        if (isfinite(search->sizes[size].best.loss))
            last = fmin(last, ock_subset_score(problem, search->sizes[size].best.loss,
                                               size + MARGIN_COLUMNS));
    return last;
}

/* OCK_NONE if nothing is left to do. */
static size_t next_size(const ock_local_search *search)
{
    size_t next = OCK_NONE;
    double least = last_rank(search);
    for (size_t size = 0; size <= search->problem->largest; size++)
        if (search->sizes[size].rank < least) {
            least = search->sizes[size].rank;
            next = size;
        }
    return next;
}

ock_status ock_local_improve(ock_local_search *search, ock_acceptance *acceptance, double allowance,
                             double deadline)
{
    adopt_found(search, acceptance);
    const double end = acceptance->work + search->quadratic.work + allowance;
    while (acceptance->work + search->quadratic.work < end && acceptance->status == OCK_OK &&
           !ock_is_late(deadline)) {
        const size_t size = next_size(search);
        if (size == OCK_NONE)
            break;
        entry *nominee = next_nominee(search, size);
        if (nominee)
            try_nominee(search, acceptance, nominee, size);
        else
            OCK_TRY(explore(search, acceptance, size, true));
    }
    OCK_CHECK_MEMORY(&search->arena, acceptance->error);
    return acceptance->status;
}

/* ---- Completion ---- */

/* Tries the best smaller models plus a term, as long as one of them is better than this size's. */
static void extend_to(ock_local_search *search, ock_acceptance *acceptance, size_t size,
                      size_t *larger)
{
    const ock_subset_problem *problem = search->problem;
    const ock_dataset *data = problem->sample->data;
    for (size_t t = 0, tried = 0; t < data->term_count && tried < MOST_EXTENSIONS; t++) {
        const size_t width = problem->term_widths[t];
        if (width == 0 || width > size)
            continue;
        const entry *smaller = &search->sizes[size - width].best;
        const uint8_t *free =
            memchr(problem->fates + data->terms[t].first, OCK_FREE, data->terms[t].width);
        if (!free || !is_promising(search, size, smaller->loss) ||
            ock_place_of(size - width, smaller->columns, (size_t)(free - problem->fates)) !=
                OCK_NONE)
            continue;
        ock_apply_move(problem, smaller->columns, size - width, (ock_term_move){OCK_NONE, t, 0},
                       larger);
        tried += try_model(search, acceptance, larger, size);
    }
}

/* Whether the size has an unexplored model, and the next that is wanted has nothing. */
static bool is_frontier(const ock_local_search *search, size_t size)
{
    const local_size *own = &search->sizes[size];
    size_t next = size + 1;
    while (next <= search->last && !search->problem->wanted[next])
        next++;
    return !search->problem->only_best && next <= search->last && isfinite(own->best.loss) &&
           !own->explored && isinf(search->sizes[next].best.loss) && !next_nominee(search, next);
}

ock_status ock_local_complete(ock_local_search *search, ock_acceptance *acceptance, double deadline)
{
    const ock_subset_problem *problem = search->problem;
    size_t *larger = OCK_NEW(&search->arena, size_t, problem->largest + 1);
    OCK_CHECK_MEMORY(&search->arena, acceptance->error);
    adopt_found(search, acceptance);
    for (size_t size = 0; size <= search->last && ock_now() < deadline; size++) {
        entry *nominee = next_nominee(search, size);
        if (nominee && nominee->loss <= acceptance->ceilings[size])
            try_nominee(search, acceptance, nominee, size);
        if (!problem->only_best && problem->wanted[size])
            extend_to(search, acceptance, size, larger);
        if (is_frontier(search, size) && !ock_is_late(deadline))
            OCK_TRY(explore(search, acceptance, size, false));
    }
    OCK_CHECK_MEMORY(&search->arena, acceptance->error);
    return acceptance->status;
}
