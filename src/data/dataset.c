#include "data/dataset.h"

#include "base/util.h"

ock_status ock_dataset_of_matrix(size_t rows, size_t columns, const double *matrix,
                                 const double *response, ock_family family, ock_arena *arena,
                                 ock_dataset *dataset, ock_error *error)
{
    ock_column *described = OCK_NEW(arena, ock_column, columns);
    ock_term *terms = OCK_NEW(arena, ock_term, columns);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < columns; j++) {
        const char *name = ock_arena_format(arena, "x%zu", j + 1);
        described[j] =
            (ock_column){.name = name, .values = matrix + j * rows, .term = j, .penalty = 1};
        terms[j] = (ock_term){.name = name, .first = j, .width = 1};
    }
    *dataset = (ock_dataset){.rows = rows,
                             .column_count = columns,
                             .term_count = columns,
                             .columns = described,
                             .terms = terms,
                             .response = response,
                             .family = family,
                             .candidates = columns};
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

size_t ock_most_columns(const ock_dataset *data, size_t terms)
{
    size_t kept = 0, widest = 0, extra = 0;
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++) {
        kept += term->keep ? term->width : 0;
        widest = term->keep ? widest : ock_max(widest, term->width - 1);
        extra += term->keep ? 0 : term->width - 1;
    }
    return ock_min(data->column_count, kept + terms + ock_min(extra, terms * widest));
}

/* Parents that were left out no longer bind the term. */
static ock_term renumber_parents(ock_term term, const bool *wanted, const size_t *new_index,
                                 ock_arena *arena)
{
    const size_t before = term.parent_count;
    size_t *parents = before ? OCK_NEW(arena, size_t, before) : NULL;
    term.parent_count = 0;
    for (size_t i = 0; parents && i < before; i++)
        if (wanted[term.parents[i]])
            parents[term.parent_count++] = new_index[term.parents[i]];
    term.parents = parents;
    return term;
}

ock_status ock_dataset_restrict(const ock_dataset *whole, const bool *wanted, ock_arena *arena,
                                ock_dataset *part, const size_t **origin, ock_error *error)
{
    size_t width = 0;
    for (size_t t = 0; t < whole->term_count; t++)
        width += wanted[t] ? whole->terms[t].width : 0;
    ock_column *columns = OCK_NEW(arena, ock_column, width);
    ock_term *terms = OCK_NEW(arena, ock_term, width);
    size_t *source = OCK_NEW(arena, size_t, width);
    size_t *new_index = OCK_NEW(arena, size_t, whole->term_count);
    OCK_CHECK_MEMORY(arena, error);
    *part = *whole;
    part->columns = columns;
    part->terms = terms;
    part->column_count = part->term_count = 0;
    for (size_t t = 0; t < whole->term_count; t++) {
        if (!wanted[t])
            continue;
        const ock_term *term = &whole->terms[t];
        new_index[t] = part->term_count++;
        terms[new_index[t]] = renumber_parents(*term, wanted, new_index, arena);
        terms[new_index[t]].first = part->column_count;
        for (size_t j = term->first; j < term->first + term->width; j++) {
            source[part->column_count] = j;
            columns[part->column_count] = whole->columns[j];
            columns[part->column_count++].term = new_index[t];
        }
    }
    *origin = source;
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}
