/* Lays a sample's columns and rows out for the lanes. */
#include "solve/sparse_path/lanes.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/sort.h"
#include "base/util.h"
#include "solve/conjugate.h"

/* Columns with more pairs of entries than this are not sorted by length. */
enum { LONGEST_SORTED = 64 };

static ock_lane_column describe(const ock_lane_problem *problem, size_t column)
{
    const ock_stored_column stored = ock_view_stored(problem->view, column);
    const double factor = problem->view->sample->data->columns[column].penalty;
    const double scale = problem->settings.unstandardised ? problem->view->scales[column] : 1;
    return (ock_lane_column){
        .count = ock_round_up(stored.count, 2),
        .column = column,
        .offset = stored.offset,
        .largest = stored.uniform ? *stored.values : ock_largest_size(stored.count, stored.values),
        .l1 = factor * scale,
        .l2 = factor * scale * scale,
        .unit = fmax(1 / scale, factor > 0 ? 0 : 1)};
}

static double product_with(const ock_lane_problem *problem, size_t column, const double *vector,
                           double sum)
{
    const ock_stored_column stored = ock_view_stored(problem->view, column);
    double product = stored.positions ? ock_stored_dot(stored, vector) - stored.offset * sum : 0;
    for (size_t i = 0; !stored.positions && i < stored.count; i++)
        product += stored.values[i] * vector[i];
    return problem->settings.penalty->symmetric ? fabs(product) : product;
}

/* Of penalised columns that are equal once standardised, only the first may enter a lasso. They are
 * found by their products with two random vectors, and lose their entries. */
static ock_status drop_copies(const ock_lane_problem *problem, size_t count,
                              ock_lane_column *columns, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t rows = problem->targets.rows;
    ock_keyed *keys = OCK_NEW(&scratch, ock_keyed, count);
    double *random = OCK_NEW(&scratch, double, 2 * rows), sums[2] = {0};
    OCK_CHECK_MEMORY(&scratch, error);
    ock_random stream = ock_random_stream(0, "copies of columns", 0);
    ock_random_normals(&stream, 2 * rows, random);
    for (size_t i = 0; i < 2 * rows; i++)
        sums[i >= rows] += random[i];
    for (size_t c = 0; c < count; c++)
        keys[c] = (ock_keyed){product_with(problem, columns[c].column, random, sums[0]), c};
    ock_sort_keyed(count, keys);
    const double tolerance = 1e-11 * sqrt((double)rows);
    for (size_t i = 0; i < count; i++) {
        ock_lane_column *a = &columns[keys[i].index];
        for (size_t k = i + 1; a->count && k < count && keys[k].key - keys[i].key <= tolerance;
             k++) {
            ock_lane_column *b = &columns[keys[k].index];
            if (b->count && fabs(a->l1 - b->l1) < 1e-12 * a->l1 &&
                fabs(product_with(problem, a->column, random + rows, sums[1]) -
                     product_with(problem, b->column, random + rows, sums[1])) <= tolerance)
                (a < b ? b : a)->count = 0;
        }
    }
    return OCK_OK;
}

/* A lightly penalised column needs a small score before its coefficient is right. One that has no
 * penalty is treated as the least penalised. */
static void set_emphases(ock_lane_columns *columns, bool has_kinks)
{
    double greatest = 0;
    for (size_t c = 0; c < columns->count; c++) {
        ock_lane_column *column = &columns->items[c];
        column->emphasis = column->l1 > 0 ? 1 / (has_kinks ? column->l1 : sqrt(column->l2)) : 0;
        greatest = fmax(greatest, column->emphasis);
    }
    columns->least_emphasis = columns->greatest_emphasis = greatest;
    for (size_t c = 0; c < columns->count; c++) {
        double *emphasis = &columns->items[c].emphasis;
        *emphasis = *emphasis > 0 ? *emphasis : greatest;
        columns->least_emphasis = fmin(columns->least_emphasis, *emphasis);
    }
}

static void copy_entries(const ock_column_view *view, ock_arena *arena, ock_lanes *lanes)
{
    const size_t size = lanes->is_single ? sizeof(float) : sizeof(double);
    size_t entries = 0, valued = 0;
    for (size_t c = 0; c < lanes->columns.count; c++) {
        const ock_lane_column *column = &lanes->columns.items[c];
        entries += column->count;
        valued += ock_view_stored(view, column->column).uniform ? 0 : column->count;
    }
    uint32_t *rows = OCK_NEW_DENSE(arena, uint32_t, entries);
    char *values = ock_arena_alloc_dense(arena, valued, size);
    for (size_t c = 0; !arena->failed && c < lanes->columns.count; c++) {
        ock_lane_column *column = &lanes->columns.items[c];
        const ock_stored_column stored = ock_view_stored(view, column->column);
        column->rows = rows;
        rows[column->count - 1] = (uint32_t)lanes->rows;
        for (size_t e = 0; e < stored.count; e++)
            rows[e] = stored.positions ? (uint32_t)stored.positions[e] : (uint32_t)e;
        rows += column->count;
        if (stored.uniform)
            continue;
        column->values = values;
        for (size_t e = 0; lanes->is_single && e < stored.count; e++)
            ((float *)values)[e] = (float)stored.values[e];
        if (!lanes->is_single)
            memcpy(values, stored.values, stored.count * size);
        values += column->count * size;
    }
}

static size_t length_class(const ock_lane_column *column)
{
    return ock_min(column->count / 2, LONGEST_SORTED);
}

static ock_status lay_out_columns(const ock_lane_problem *problem, ock_arena *arena,
                                  ock_lanes *lanes, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t width = problem->view->sample->data->column_count;
    ock_lane_column *found = OCK_NEW(&scratch, ock_lane_column, width);
    OCK_CHECK_MEMORY(&scratch, error);
    size_t count = 0, starts[LONGEST_SORTED + 2] = {0};
    for (size_t j = 0; j < width; j++)
        if (ock_view_stored(problem->view, j).count > 0)
            found[count++] = describe(problem, j);
    if (problem->settings.alpha == 1)
        OCK_TRY(drop_copies(problem, count, found, error));
    for (size_t c = 0; c < count; c++)
        starts[length_class(&found[c]) + 1] += found[c].count > 0;
    for (size_t k = 0; k <= LONGEST_SORTED; k++)
        starts[k + 1] += starts[k];
    ock_lane_columns *columns = &lanes->columns;
    *columns = (ock_lane_columns){.count = starts[LONGEST_SORTED + 1],
                                  .items = OCK_NEW(arena, ock_lane_column, count),
                                  .place_of = OCK_NEW(arena, size_t, width)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t c = 0; c < count; c++)
        if (found[c].count > 0) {
            const size_t place = columns->place_of[found[c].column] =
                ++starts[length_class(&found[c])];
            columns->items[place - 1] = found[c];
        }
    set_emphases(columns, lanes->has_kinks);
    copy_entries(problem->view, arena, lanes);
    return OCK_OK;
}

ock_status ock_lanes_open(const ock_lane_problem *problem, bool is_single, ock_arena *arena,
                          ock_lanes *lanes, ock_error *error)
{
    const ock_targets *targets = &problem->targets;
    const size_t rows = targets->rows;
    const bool is_logistic = problem->view->sample->data->family->binary;
    double *shares = OCK_NEW(arena, double, rows), *response = OCK_NEW(arena, double, rows);
    ock_line *by_row = OCK_NEW_DENSE(arena, ock_line, (is_logistic ? 4 : 2) * (rows + 1));
    OCK_CHECK_MEMORY(arena, error);
    *lanes = (ock_lanes){.steps = is_single ? OCK_ISA_PICK(ock_float_lanes)
                                            : OCK_ISA_PICK(ock_double_lanes),
                         .width = OCK_LINE_BYTES / (is_single ? sizeof(float) : sizeof(double)),
                         .is_single = is_single,
                         .nonnegative = !problem->settings.penalty->symmetric,
                         .has_kinks = problem->settings.alpha > 0,
                         .is_logistic = is_logistic,
                         .rows = rows,
                         .shares = shares,
                         .response = response,
                         .offset = targets->offset,
                         .residuals = by_row,
                         .change = by_row + rows + 1,
                         .linear = is_logistic ? by_row + 2 * (rows + 1) : NULL,
                         .curvatures = is_logistic ? by_row + 3 * (rows + 1) : NULL};
    for (size_t i = 0; i < rows; i++) {
        shares[i] = ock_target_weight(targets, i) / problem->view->weight;
        response[i] = (targets->response[i] - problem->origin) / problem->spread;
    }
    OCK_TRY(lay_out_columns(problem, arena, lanes, error));
    lanes->coefficients = OCK_NEW(arena, ock_lane_coefficient, lanes->columns.count);
    lanes->is_working = OCK_NEW(arena, bool, lanes->columns.count);
    lanes->working = OCK_NEW(arena, size_t, lanes->columns.count + 1);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

void ock_lanes_list_working(ock_lanes *lanes)
{
    size_t count = 0;
    for (size_t c = 0; c < lanes->columns.count; c++) {
        lanes->working[count] = c;
        count += lanes->is_working[c];
    }
    lanes->working_count = count;
}

void ock_lanes_set_lambda(const ock_lane_problem *problem, double lambda, size_t lane,
                          ock_lanes *lanes)
{
    lanes->l1[lane] = lambda * problem->settings.alpha / problem->spread;
    lanes->l2[lane] = lambda * (1 - problem->settings.alpha);
}

void ock_lanes_load(const ock_lane_problem *problem, const ock_sparse_model *model, size_t lane,
                    ock_lanes *lanes)
{
    ock_lanes_set_lambda(problem, model->lambda, lane, lanes);
    lanes->level[lane] = (model->level - problem->origin) / problem->spread;
    for (size_t i = 0; i < model->size; i++) {
        const size_t column = model->columns[i], place = lanes->columns.place_of[column];
        if (place == 0)
            continue;
        const double beta = model->slopes[i] / problem->view->scales[column] / problem->spread;
        ock_lane_set(lanes, &lanes->coefficients[place - 1].beta, lane, beta);
        lanes->level[lane] -= beta * lanes->columns.items[place - 1].offset;
        lanes->is_working[place - 1] = true;
    }
}
