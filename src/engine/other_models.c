/* `_others` has a row for each name: the model's `first` row in `_other_slopes`, its `size`, and
 * whether it is `chosen` or `separated`. `_other_slopes` is `_model` for one model after another.
 */
#include "engine/other_models.h"

#include <math.h>
#include <stdio.h>

#include "base/names.h"
#include "base/util.h"
#include "engine/stored_model.h"

enum { MOST_SLOPES = 200000, NAMES_SHOWN = 8 };

static const char names_table[] = "_others", slopes_table[] = "_other_slopes";

void ock_store_named_model(ock_result *result, const ock_dataset *data, const char *name,
                           const ock_model *model, bool chosen)
{
    ock_table *names = ock_result_add(result, names_table);
    ock_table *slopes = ock_result_add(result, slopes_table);
    ock_table_add_rows(names, 1);
    ock_put_text(names, "name", name);
    ock_put_integer(names, "first", slopes->rows);
    ock_put_integer(names, "size", model->size);
    ock_put_flag(names, "chosen", chosen);
    ock_put_flag(names, "separated", model->flags & OCK_SEPARATED && !(model->flags & OCK_FIRTH));
    ock_put_slopes(slopes, data, model);
}

/* A stepwise search may pass one size several times. Its best model of that size stands for it.
 * Of subsets at several λ, those at the chosen one do. */
static bool is_best_of_size(const ock_tuning *tuning, size_t index)
{
    const ock_model *models = tuning->path.models, *own = &models[index];
    if (own->size == models[tuning->chosen].size)
        return index == tuning->chosen;
    if (!isnan(own->lambda))
        return own->lambda == models[tuning->chosen].lambda && own->rank == 1;
    for (size_t m = 0; m < tuning->path.count; m++)
        if (models[m].size == own->size &&
            (models[m].loss < own->loss || (models[m].loss == own->loss && m < index)))
            return false;
    return true;
}

void ock_store_path(ock_result *result, const ock_dataset *data, const ock_tuning *tuning)
{
    const ock_model *models = tuning->path.models;
    if (tuning->least != OCK_NONE) {
        ock_store_named_model(result, data, "min", &models[tuning->least],
                              tuning->least == tuning->chosen);
        ock_store_named_model(result, data, "1se", &models[tuning->one_se],
                              tuning->one_se == tuning->chosen);
    }
    for (size_t m = 0, slopes = 0; m < tuning->path.count; m++) {
        const bool by_size = isnan(models[m].lambda) || !isnan(models[m].bound);
        slopes += models[m].size;
        if (m != tuning->chosen &&
            (slopes > MOST_SLOPES || (by_size && !is_best_of_size(tuning, m))))
            continue;
        char name[32];
        snprintf(name, sizeof name, "%zu", by_size ? models[m].size : m + 1);
        ock_store_named_model(result, data, name, &models[m], m == tuning->chosen);
    }
}

static ock_status refuse_name(const ock_table *names, const char *name, ock_error *error)
{
    if (!names || names->rows == 0)
        return OCK_MISUSE(error, "--model: this result holds no model but its chosen one");
    OCK_SCOPED(ock_buffer, known);
    for (size_t row = 0; row < names->rows; row++) {
        const char *own = ock_table_text(names, "name", row);
        if (row < NAMES_SHOWN || row + 1 == names->rows)
            ock_buffer_print(&known, "%s%s",
                             row > NAMES_SHOWN ? " ... "
                             : row             ? ", "
                                               : "",
                             own ? own : "");
    }
    return OCK_MISUSE(error, "--model: this result has no model \"%s\"; it has %s", name,
                      ock_buffer_text(&known));
}

static bool describes_chosen(const char *table)
{
    static const char *const names[] = {"_model", "_covariance", "_baseline",
                                        "_held_out_residuals"};
    return ock_names_find((ock_names){OCK_COUNT(names), names}, table) != OCK_NONE;
}

ock_status ock_view_other_model(const ock_result *saved, const char *name, ock_arena *arena,
                                const ock_result **view, ock_error *error)
{
    const ock_table *names = ock_result_find(saved, names_table);
    const ock_table *slopes = ock_result_find(saved, slopes_table);
    size_t row = 0;
    for (; names && row < names->rows; row++) {
        const char *own = ock_table_text(names, "name", row);
        if (own && strcmp(own, name) == 0)
            break;
    }
    if (!names || row == names->rows)
        return refuse_name(names, name, error);
    *view = saved;
    if (ock_table_number(names, "chosen", row) == 1)
        return OCK_OK;
    if (ock_table_number(names, "separated", row) == 1)
        return OCK_FAIL(error, "--model: the model \"%s\" has infinite estimates", name);
    const double first = ock_table_number(names, "first", row);
    const double size = ock_table_number(names, "size", row);
    if (!slopes || !(first >= 0 && size >= 0 && first + size < (double)slopes->rows))
        return OCK_FAIL(error, "the result has a damaged record of its models; run the job again");
    ock_result *made = ock_arena_copy(arena, saved, 1, sizeof *saved);
    ock_field *fields = ock_arena_copy(arena, slopes->fields, slopes->field_count, sizeof *fields);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t f = 0; f < slopes->field_count; f++)
        fields[f].values += (size_t)first;
    made->table_count = 0;
    for (const ock_table *table = saved->tables; table != saved->tables + saved->table_count;
         table++)
        if (table == slopes)
            made->tables[made->table_count++] = (ock_table){.name = "_model",
                                                            .rows = (size_t)size + 1,
                                                            .field_count = slopes->field_count,
                                                            .fields = fields};
        else if (!describes_chosen(table->name))
            made->tables[made->table_count++] = *table;
    *view = made;
    return OCK_OK;
}
