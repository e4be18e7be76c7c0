#include "select/inclusion/term_factor.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/util.h"

static const ock_dataset *data_of(const ock_term_factor *self)
{
    return self->space->sample->data;
}

static bool make_level(ock_term_factor *self, ock_factor_level *level)
{
    const size_t width = data_of(self)->column_count;
    if (!level->lengths) {
        level->lengths = OCK_NEW(self->arena, double, width);
        level->products = OCK_NEW(self->arena, double, width);
        level->row = OCK_NEW(self->arena, double, width);
    }
    return !self->arena->failed;
}

static bool add_column(ock_term_factor *self, size_t column, size_t first)
{
    const size_t width = data_of(self)->column_count;
    ock_factor_level *level = &self->levels[self->size], *next = level + 1;
    if (self->size >= self->most_size || !(level->lengths[column] > OCK_LEAST_SQUARED_LENGTH) ||
        !make_level(self, next))
        return false;
    const double scale = 1 / sqrt(level->lengths[column]);
    memcpy(level->row + first, ock_correlations_of(&self->correlations, column) + first,
           (width - first) * sizeof(double));
    for (const ock_factor_level *before = self->levels; before < level; before++)
        cblas_daxpy((int)(width - first), -before->row[column], before->row + first, 1,
                    level->row + first, 1);
    level->column = column;
    level->response = level->products[column] * scale;
    next->loss = fmax(level->loss - level->response * level->response, OCK_LEAST_LOSS_SHARE);
    OCK_ISA_PICK(ock_term_factor_loops)->eliminate(first, width, scale, level, next);
    self->size++;
    return true;
}

bool ock_term_factor_add(ock_term_factor *self, size_t term, size_t first)
{
    const ock_term *own = &data_of(self)->terms[term];
    const size_t start = self->size;
    for (size_t j = own->first; j < own->first + own->width; j++)
        if (self->usable[j] && !add_column(self, j, first)) {
            self->size = start;
            return false;
        }
    if (self->size == start)
        return false;
    self->in[term] = true;
    self->terms[self->count] = term;
    self->starts[self->count++] = start;
    return true;
}

void ock_term_factor_remove(ock_term_factor *self, size_t place)
{
    const size_t count = self->count;
    for (size_t later = place; later < count; later++)
        self->in[self->terms[later]] = false;
    self->size = self->starts[place];
    self->count = place;
    for (size_t later = place + 1; later < count; later++)
        ock_term_factor_add(self, self->terms[later], 0);
}

/* A column that is aliased with the fixed terms, or within its own term, is in no model. */
static void find_usable(ock_term_factor *self, bool fixed)
{
    const ock_dataset *data = data_of(self);
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        const size_t start = self->size, end = term->first + term->width;
        for (size_t j = term->first; self->space->fixed[t] == fixed && j < end; j++) {
            self->usable[j] = self->levels[self->size].lengths[j] > OCK_LEAST_SQUARED_LENGTH;
            self->widths[t] += self->usable[j];
            if (fixed || j + 1 < end)
                add_column(self, j, 0);
        }
        self->size = fixed ? self->size : start;
        self->simple &= term->width == 1 && term->first == t;
    }
}

ock_status ock_term_factor_open(const ock_model_space *space, ock_arena *arena,
                                ock_term_factor *self, ock_error *error)
{
    const ock_dataset *data = space->sample->data;
    const size_t width = data->column_count, rows = space->sample->count;
    const size_t most = ock_min(width, rows - 1);
    *self =
        (ock_term_factor){.space = space,
                          .levels = OCK_NEW(arena, ock_factor_level, most + 2),
                          .most_size = most,
                          .terms = OCK_NEW(arena, size_t, most),
                          .starts = OCK_NEW(arena, size_t, most),
                          .in = ock_arena_copy(arena, space->fixed, data->term_count, sizeof(bool)),
                          .usable = OCK_NEW(arena, bool, width),
                          .widths = OCK_NEW(arena, size_t, data->term_count),
                          .simple = !space->settings.hierarchy,
                          .weights = OCK_NEW(arena, double, data->term_count),
                          .slopes = OCK_NEW(arena, double, width),
                          .scratch = OCK_NEW(arena, double, 2 * most),
                          .arena = arena};
    OCK_TRY(ock_correlations_open(space, arena, &self->correlations, error));
    if (arena->failed || !make_level(self, self->levels))
        return OCK_NO_MEMORY(error);
    self->levels->loss = 1;
    memcpy(self->levels->products, ock_correlations_of(&self->correlations, width),
           width * sizeof(double));
    for (size_t j = 0; j < width; j++)
        self->levels->lengths[j] = space->moments[j].squares > 0;
    find_usable(self, true);
    find_usable(self, false);
    self->fixed_size = self->size;
    if (rows < self->size + 2)
        return OCK_FAIL(error, "--inclusion needs more rows here, as every model is saturated; "
                               "keep fewer terms, or add rows");
    self->most_size = ock_min(width, rows - 2);
    self->power = space->g_prior ? rows - 1 - self->size : rows;
    self->penalty = log((double)(rows + space->g_prior)) / 2;
    self->floor = space->g_prior ? self->levels[self->size].loss / (double)rows : 0;
    size_t widest = 0;
    for (size_t t = 0; t < data->term_count; t++)
        widest = ock_max(widest, self->widths[t]);
    self->block = OCK_NEW(arena, double, widest *(widest + 2));
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static double log_ratio(const ock_term_factor *self, double loss, double reference)
{
    return -(double)self->power / 2 * log((loss + self->floor) / (reference + self->floor));
}

double ock_term_factor_log_weight(const ock_term_factor *self)
{
    double sum =
        log_ratio(self, self->levels[self->size].loss, self->levels[self->fixed_size].loss) -
        self->penalty * (double)(self->size - self->fixed_size);
    for (size_t terms = 0; terms < self->count; terms++)
        sum += ock_log_prior_odds(self->space->settings.prior, terms);
    return sum;
}

/* `block` holds the upper triangle of A, then b, then room for x = A⁻¹b. Returns b'x, or -infinity
 * if a squared pivot is `least` or less. */
static double solve_block(size_t order, double least, double *block)
{
    const int size = (int)order;
    double *right = block + order * order, *solution = right + order;
    memcpy(solution, right, order * sizeof *right);
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', size, 1, block, size, solution, size) != 0)
        return -INFINITY;
    for (size_t j = 0; j < order; j++)
        if (block[j * (order + 1)] * block[j * (order + 1)] <= least)
            return -INFINITY;
    return cblas_ddot(size, right, 1, solution, 1);
}

/* Sets a term's slopes in the model that adds it, and returns that model's loss. */
static double loss_with(ock_term_factor *self, size_t t)
{
    const ock_term *term = &data_of(self)->terms[t];
    const ock_factor_level *level = &self->levels[self->size];
    const size_t order = self->widths[t], end = term->first + term->width;
    memset(self->slopes + term->first, 0, term->width * sizeof(double));
    if (order == 0 || self->size + order > self->most_size ||
        !ock_may_enter(self->space, self->in, t))
        return INFINITY;
    for (size_t j = term->first, b = 0; j < end; b += self->usable[j++]) {
        if (!self->usable[j])
            continue;
        double *above = self->block + b * order;
        for (size_t i = term->first; i < j; above += self->usable[i++]) {
            *above = ock_correlations_of(&self->correlations, j)[i];
            for (const ock_factor_level *before = self->levels; before < level; before++)
                *above -= before->row[i] * before->row[j];
        }
        *above = level->lengths[j];
        self->block[order * order + b] = level->products[j];
    }
    const double gain = solve_block(order, OCK_LEAST_SQUARED_LENGTH, self->block);
    for (size_t j = term->first, b = 0; isfinite(gain) && j < end; j++)
        self->slopes[j] = self->usable[j] ? self->block[order * (order + 1) + b++] : 0;
    return fmax(level->loss - gain, OCK_LEAST_LOSS_SHARE);
}

double ock_weigh_additions(ock_term_factor *self, size_t first, double *models)
{
    const ock_term_factor_kernels *kernels = OCK_ISA_PICK(ock_term_factor_loops);
    const ock_factor_level *level = &self->levels[self->size];
    const size_t end = data_of(self)->term_count;
    const bool full =
        self->count >= self->space->settings.most_terms || self->size >= self->most_size;
    const bool at_once = self->simple || full;
    if (at_once)
        kernels->add_columns(first, end, full ? INFINITY : OCK_LEAST_SQUARED_LENGTH, level,
                             self->weights, self->slopes);
    for (size_t t = first; !at_once && t < end; t++) {
        /* The penalty of its further columns is folded into the loss. */
        const double extra =
            self->penalty * ((double)self->widths[t] - 1) * 2 / (double)self->power;
        self->weights[t] = (loss_with(self, t) + self->floor) * exp(extra) - self->floor;
    }
    const double least =
        kernels->weigh(end - first, self->floor, self->power, self->weights + first, models);
    return log_ratio(self, least, level->loss) - self->penalty +
           ock_log_prior_odds(self->space->settings.prior, self->count);
}

/* Turns products with the factor's rows into slopes, from the level `first` on. */
static void substitute_back(const ock_term_factor *self, size_t first, double *vector)
{
    for (size_t i = self->size; i-- > first;) {
        const double *row = self->levels[i].row;
        for (size_t later = i + 1; later < self->size; later++)
            vector[i] -= row[self->levels[later].column] * vector[later];
        vector[i] /= row[self->levels[i].column];
    }
}

/* With R the factor, the loss rises by the squared length of the response's projection on the
 * term's rows of R⁻¹. */
void ock_weigh_removals(ock_term_factor *self, double *log_weights)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t size = self->size;
    double *inverse = OCK_NEW(&arena, double, size *size), *slopes = self->scratch;
    self->arena->failed |= arena.failed;
    for (size_t i = self->fixed_size; inverse && i < size; i++) {
        slopes[i] = self->levels[i].response;
        inverse[i * size + i] = 1;
        substitute_back(self, self->fixed_size, inverse + i * size);
    }
    substitute_back(self, self->fixed_size, slopes);
    for (size_t place = 0; inverse && place < self->count; place++) {
        const size_t start = self->starts[place], order = self->widths[self->terms[place]];
        const double loss = self->levels[size].loss;
        for (size_t b = 0; b < order; b++) {
            for (size_t a = 0; a <= b; a++)
                self->block[b * order + a] = cblas_ddot((int)size, inverse + start + a, (int)size,
                                                        inverse + start + b, (int)size);
            self->block[order * order + b] = slopes[start + b];
        }
        log_weights[place] =
            log_ratio(self, loss + fabs(solve_block(order, 0, self->block)), loss) +
            self->penalty * (double)order -
            ock_log_prior_odds(self->space->settings.prior, self->count - 1);
    }
}

void ock_add_slopes(ock_term_factor *self, double weight, const double *additions, size_t first,
                    double *sums)
{
    const int rest = (int)(data_of(self)->column_count - first);
    for (size_t i = 0; i < self->size; i++) {
        self->scratch[i] = weight * self->levels[i].response;
        if (additions)
            self->scratch[i] -=
                cblas_ddot(rest, self->levels[i].row + first, 1, additions + first, 1);
    }
    substitute_back(self, 0, self->scratch);
    for (size_t i = 0; i < self->size; i++)
        sums[self->levels[i].column] += self->scratch[i];
    if (additions)
        cblas_daxpy(rest, 1, additions + first, 1, sums + first, 1);
}
