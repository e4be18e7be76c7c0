/* Metropolis-Hastings sampling of models in any family, by an exact fit of each proposal. A move
 * adds a term, removes one, or swaps one for a correlated one. Forward selection gives the start,
 * and shows which terms are worth proposing often. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/util.h"
#include "model/criteria.h"
#include "model/glm.h"
#include "select/inclusion/space.h"

enum { STEPS = 6000, BURN_IN = 600, CACHE_SLOTS = 1 << 14, TERMS_PER_TASK = 64 };

typedef struct {
    const ock_model_space *space;
    ock_scorer scorer;
    bool *in;       /* the start */
    size_t count;   /* its terms that are not fixed */
    size_t aliased; /* columns of the fixed terms */
    double log_weight;
    double *chances, total_chance; /* of proposing each term */
    double *log_weights;           /* on adding each */
} guide;

/* Appends the model's fit. Its log weight, without the prior, is -infinity if it is aliased. */
static ock_status weigh(const guide *shared, const bool *in, ock_path *path, double *log_weight,
                        ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = shared->space->sample;
    size_t *columns = OCK_NEW(&arena, size_t, sample->data->column_count), count = 0;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < sample->data->column_count; j++)
        if (in[sample->data->columns[j].term] && shared->space->moments[j].squares > 0)
            columns[count++] = j;
    OCK_TRY(ock_glm_fit(sample, columns, count, (ock_glm_options){0}, 0, path, error));
    const ock_model *model = &path->models[path->count - 1];
    const bool admitted =
        count - model->size <= shared->aliased && model->size + 2 <= sample->count;
    *log_weight = admitted
                      ? -ock_score(&shared->scorer, OCK_BIC, model->loss, (double)model->size) / 2
                      : -INFINITY;
    return OCK_OK;
}

static bool may_add(const ock_model_space *space, const bool *in, size_t term)
{
    const ock_term *own = &space->sample->data->terms[term];
    bool varies = false;
    for (size_t j = own->first; j < own->first + own->width; j++)
        varies |= space->moments[j].squares > 0;
    return varies && ock_may_enter(space, in, term);
}

/* ---- Forward selection ---- */

static ock_status try_terms(void *context, ock_task *task, ock_error *error)
{
    const guide *shared = context;
    OCK_SCOPED(ock_path, path);
    const size_t terms = shared->space->sample->data->term_count;
    bool *in = ock_arena_copy(&path.arena, shared->in, terms, sizeof *in);
    OCK_CHECK_MEMORY(&path.arena, error);
    const size_t first = task->number * TERMS_PER_TASK;
    for (size_t t = first; t < ock_min(first + TERMS_PER_TASK, terms); t++) {
        double log_weight = -INFINITY;
        if (may_add(shared->space, in, t)) {
            in[t] = true;
            OCK_TRY(weigh(shared, in, &path, &log_weight, error));
            in[t] = false;
        }
        OCK_PUT(task->result, log_weight);
    }
    return OCK_OK;
}

static ock_status take_terms(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)error;
    ock_reader_get(result, ((guide *)context)->log_weights + number * TERMS_PER_TASK, result->left);
    return OCK_OK;
}

static ock_status select_forwards(guide *self, ock_executor *executor, ock_error *error)
{
    const ock_inclusion_settings *settings = &self->space->settings;
    const size_t terms = self->space->sample->data->term_count;
    const ock_work work = {.label = "candidates",
                           .count = ock_ceil_div(terms, TERMS_PER_TASK),
                           .context = self,
                           .run = try_terms,
                           .transient = true};
    while (self->count < settings->most_terms && terms > 0) {
        OCK_TRY(ock_work_map(executor, &work, take_terms, error));
        OCK_TRY(
            ock_executor_share_value(executor, self->log_weights, terms * sizeof(double), error));
        const double bar = self->log_weight - ock_log_prior_odds(settings->prior, self->count);
        size_t best = 0;
        for (size_t t = 0; t < terms; t++) {
            self->chances[t] = fmax(self->chances[t], exp(fmin(self->log_weights[t] - bar, 0)));
            best = self->log_weights[t] > self->log_weights[best] ? t : best;
        }
        if (!(self->log_weights[best] > bar))
            break;
        self->in[best] = true;
        self->count++;
        self->log_weight = self->log_weights[best];
    }
    return OCK_OK;
}

ock_status ock_metropolis_prepare(const ock_model_space *space, ock_executor *executor,
                                  ock_arena *arena, const void **shared, ock_error *error)
{
    OCK_SCOPED(ock_path, path);
    const ock_dataset *data = space->sample->data;
    const size_t terms = data->term_count;
    guide *self = OCK_NEW(arena, guide, 1);
    OCK_CHECK_MEMORY(arena, error);
    *self = (guide){.space = space,
                    .in = ock_arena_copy(arena, space->fixed, terms, sizeof(bool)),
                    .chances = OCK_NEW(arena, double, terms),
                    .log_weights = OCK_NEW(arena, double, terms)};
    OCK_CHECK_MEMORY(arena, error);
    *shared = self;
    for (size_t j = 0; j < data->column_count; j++)
        self->aliased += self->in[data->columns[j].term] && space->moments[j].squares > 0;
    OCK_TRY(ock_scorer_of(space->sample, OCK_SCALE_DEVIANCE, 1, &self->scorer, error));
    OCK_TRY(weigh(self, self->in, &path, &self->log_weight, error));
    self->aliased -= path.models->size;
    if (isinf(self->log_weight))
        return OCK_FAIL(error, "--inclusion needs more rows here, as every model is saturated; "
                               "keep fewer terms, or add rows");
    OCK_TRY(select_forwards(self, executor, error));
    double informed = 1;
    for (size_t t = 0; t < terms; t++)
        informed += self->chances[t];
    for (size_t t = 0; t < terms; t++) {
        self->chances[t] += informed / (double)terms;
        self->total_chance += self->chances[t];
    }
    return OCK_OK;
}

/* ---- A chain ---- */

typedef struct {
    uint64_t key; /* the exclusive or of its terms' random keys */
    size_t model; /* 1 more than its place in the path; 0 in an empty slot */
    double log_weight;
} visit;

typedef struct {
    const guide *shared;
    ock_random random;
    ock_correlations correlations;
    ock_path *path;
    bool *in;
    size_t count, *terms; /* those that are not fixed */
    uint64_t *keys;
    double *affinities;
    visit *cache, at;
} chain;

/* Sets the chances of swapping a term for each other, which are symmetric, and returns their sum.
 */
static double find_affinities(chain *self, size_t term)
{
    const ock_dataset *data = self->shared->space->sample->data;
    const double *row = ock_correlations_of(&self->correlations, data->terms[term].first);
    double total = 0;
    for (size_t t = 0; t < data->term_count; t++) {
        const double square = row[data->terms[t].first] * row[data->terms[t].first];
        self->affinities[t] = t == term ? 0 : square * square + 0.1 / (double)data->term_count;
        total += self->affinities[t];
    }
    return total;
}

/* Accepts the model that is now flagged, or else sets *accepted to false. `log_odds` holds the
 * ratios of the priors and of the proposals. */
static ock_status consider(chain *self, uint64_t key, double log_odds, bool *accepted,
                           ock_error *error)
{
    size_t slot = key % CACHE_SLOTS;
    while (self->cache[slot].model && self->cache[slot].key != key)
        slot = (slot + 1) % CACHE_SLOTS;
    visit *found = &self->cache[slot];
    if (!found->model) {
        *found = (visit){key, self->path->count + 1, 0};
        OCK_TRY(weigh(self->shared, self->in, self->path, &found->log_weight, error));
    }
    *accepted =
        log(ock_random_uniform(&self->random)) < found->log_weight - self->at.log_weight + log_odds;
    self->at = *accepted ? *found : self->at;
    return OCK_OK;
}

/* The log odds for adding a term to `count` others, against removing it again. */
static double log_odds_of_adding(const chain *self, size_t term, size_t count)
{
    const guide *shared = self->shared;
    return ock_log_prior_odds(shared->space->settings.prior, count) +
           log(shared->total_chance / shared->chances[term] / (double)(count + 1));
}

static ock_status try_adding(chain *self, ock_error *error)
{
    const guide *shared = self->shared;
    const size_t term = ock_draw_index(shared->space->sample->data->term_count, shared->chances,
                                       shared->total_chance, ock_random_uniform(&self->random));
    if (self->count >= shared->space->settings.most_terms ||
        !may_add(shared->space, self->in, term))
        return OCK_OK;
    bool accepted = false;
    self->in[term] = true;
    OCK_TRY(consider(self, self->at.key ^ self->keys[term],
                     log_odds_of_adding(self, term, self->count), &accepted, error));
    self->in[term] = accepted;
    if (accepted)
        self->terms[self->count++] = term;
    return OCK_OK;
}

/* The term at `place` is already flagged as out. */
static ock_status try_swapping(chain *self, size_t place, bool *accepted, ock_error *error)
{
    const ock_model_space *space = self->shared->space;
    const size_t out = self->terms[place];
    const double total = find_affinities(self, out);
    const size_t term = ock_draw_index(space->sample->data->term_count, self->affinities, total,
                                       ock_random_uniform(&self->random));
    if (term == out || !may_add(space, self->in, term))
        return OCK_OK;
    self->in[term] = true;
    OCK_TRY(consider(self, self->at.key ^ self->keys[out] ^ self->keys[term],
                     log(total / find_affinities(self, term)), accepted, error));
    self->in[term] = *accepted;
    self->terms[place] = *accepted ? term : out;
    return OCK_OK;
}

static ock_status move(chain *self, ock_error *error)
{
    enum { ADD, REMOVE, SWAP, KINDS };
    const ock_model_space *space = self->shared->space;
    const size_t kind = ock_random_below(&self->random, KINDS);
    if (kind == ADD && space->sample->data->term_count > 0)
        return try_adding(self, error);
    if (self->count == 0)
        return OCK_OK;
    const size_t place = ock_random_below(&self->random, self->count), out = self->terms[place];
    if (!ock_may_leave(space, self->in, out))
        return OCK_OK;
    bool accepted = false;
    self->in[out] = false;
    OCK_TRY(kind == SWAP
                ? try_swapping(self, place, &accepted, error)
                : consider(self, self->at.key ^ self->keys[out],
                           -log_odds_of_adding(self, out, self->count - 1), &accepted, error));
    self->in[out] = !accepted;
    if (accepted && kind == REMOVE)
        self->terms[place] = self->terms[--self->count];
    return OCK_OK;
}

static void record(const chain *self, ock_model_sums *sums)
{
    const ock_model *model = &self->path->models[self->at.model - 1];
    double *slopes = sums->values + self->shared->space->sample->data->term_count;
    sums->weight++;
    sums->models++;
    sums->level += model->level;
    sums->theta += model->theta;
    for (size_t place = 0; place < self->count; place++)
        sums->values[self->terms[place]]++;
    for (size_t i = 0; i < model->size; i++)
        slopes[model->columns[i]] += model->slopes[i];
}

ock_status ock_sample_by_metropolis(const ock_model_space *space, const void *shared, size_t number,
                                    ock_model_sums *sums, ock_error *error)
{
    OCK_SCOPED(ock_path, path);
    ock_arena *arena = &path.arena;
    const size_t terms = space->sample->data->term_count;
    chain self = {.shared = shared,
                  .random = ock_random_stream(space->settings.seed, "inclusion chain", number),
                  .path = &path,
                  .in = ock_arena_copy(arena, ((const guide *)shared)->in, terms, sizeof(bool)),
                  .terms = OCK_NEW(arena, size_t, terms),
                  .keys = OCK_NEW(arena, uint64_t, terms),
                  .affinities = OCK_NEW(arena, double, terms),
                  .cache = OCK_NEW(arena, visit, CACHE_SLOTS)};
    OCK_TRY(ock_correlations_open(space, arena, &self.correlations, error));
    OCK_CHECK_MEMORY(arena, error);
    for (size_t t = 0; t < terms; t++) {
        self.keys[t] = ock_random_bits(&self.random);
        if (self.in[t] && !space->fixed[t]) {
            self.terms[self.count++] = t;
            self.at.key ^= self.keys[t];
        }
    }
    bool accepted = false;
    OCK_TRY(consider(&self, self.at.key, INFINITY, &accepted, error));
    for (size_t step = 0; step < STEPS; step++) {
        OCK_TRY(ock_check_stop(error));
        OCK_TRY(move(&self, error));
        if (step >= BURN_IN)
            record(&self, sums);
    }
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}
