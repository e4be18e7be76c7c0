#include "engine/sweep/axes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/util.h"

/* The number in a word such as block:5, or NaN. */
static double number_after(const char *prefix, const char *word)
{
    if (strncasecmp(word, prefix, strlen(prefix)) != 0)
        return NAN;
    char *end = NULL;
    const double number = strtod(word + strlen(prefix), &end);
    return *end == '\0' && isfinite(number) ? number : NAN;
}

static ock_status read_correlation(const char *word, size_t *block, ock_error *error)
{
    const double size = number_after("block:", word);
    if (strcasecmp(word, "ar1") == 0)
        *block = 0;
    else if (strcasecmp(word, "equal") == 0)
        *block = SIZE_MAX;
    else if (size >= 1 && size <= UINT32_MAX && size == floor(size))
        *block = (size_t)size;
    else
        return OCK_MISUSE(
            error, "--correlation takes ar1, equal, or block:N for blocks of N columns, not \"%s\"",
            word);
    return OCK_OK;
}

static ock_status read_noise_law(const char *word, ock_noise_law *law, ock_error *error)
{
    law->df = number_after("t:", word);
    if (strcasecmp(word, "normal") == 0)
        law->kind = OCK_NOISE_NORMAL;
    else if (strcasecmp(word, "skewed") == 0)
        law->kind = OCK_NOISE_SKEWED;
    else if (strcasecmp(word, "heteroscedastic") == 0)
        law->kind = OCK_NOISE_HETEROSCEDASTIC;
    else if (law->df > 2)
        law->kind = OCK_NOISE_T;
    else
        return OCK_MISUSE(error,
                          "--noise takes normal, skewed, heteroscedastic, or t:DF with DF above 2 "
                          "so that it has a variance, not \"%s\"",
                          word);
    return OCK_OK;
}

/* Appends the numbers of a text such as 2 or [1, 0.5]. */
static ock_status read_numbers(const char *text, ock_buffer *numbers, ock_error *error)
{
    static const char separators[] = "[], \"";
    const size_t before = numbers->size;
    for (const char *at = text + strspn(text, separators); *at || numbers->size == before;) {
        char *end = NULL;
        const double value = strtod(at, &end);
        if (end == at || !isfinite(value) || !strchr(separators, *end))
            return OCK_MISUSE(error, "--coefficients takes numbers, not \"%s\"", text);
        OCK_PUT(numbers, value);
        OCK_CHECK_MEMORY(numbers, error);
        at = end + strspn(end, separators);
    }
    return OCK_OK;
}

static ock_status read_vector(ock_names items, ock_arena *arena, ock_numbers *vector,
                              const char **label, ock_error *error)
{
    OCK_SCOPED(ock_buffer, numbers);
    OCK_SCOPED(ock_buffer, text);
    for (size_t i = 0; i < items.count; i++)
        OCK_TRY(read_numbers(items.items[i], &numbers, error));
    vector->count = numbers.size / sizeof(double);
    vector->items = ock_arena_copy(arena, numbers.data, vector->count, sizeof(double));
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < vector->count; j++) {
        ock_buffer_print(&text, "%s", j ? "," : "");
        ock_put_exact(&text, vector->items[j]);
    }
    OCK_CHECK_MEMORY(&text, error);
    *label = ock_arena_string(arena, text.data, text.size);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* Plain numbers make one vector. If any item is a list, each item is a vector. */
static ock_status read_coefficients(ock_names items, ock_arena *arena, ock_sweep_axes *axes,
                                    ock_error *error)
{
    size_t count = items.count > 0;
    for (size_t i = 0; i < items.count; i++)
        count = strpbrk(items.items[i], "[,") ? items.count : count;
    const char **labels = OCK_NEW(arena, const char *, count);
    axes->coefficients = OCK_NEW(arena, ock_numbers, count);
    OCK_CHECK_MEMORY(arena, error);
    axes->labels[OCK_COEFFICIENTS_AXIS] = (ock_names){count, labels};
    for (size_t i = 0; i < count; i++) {
        const ock_names own = count > 1 ? (ock_names){1, items.items + i} : items;
        OCK_TRY(read_vector(own, arena, &axes->coefficients[i], &labels[i], error));
        axes->most_coefficients = ock_max(axes->most_coefficients, axes->coefficients[i].count);
    }
    return OCK_OK;
}

static ock_status read_families(const ock_job *job, ock_arena *arena, ock_sweep_axes *axes,
                                ock_error *error)
{
    const ock_names names = job->families.count > 0
                                ? job->families
                                : (ock_names){1, &ock_family_words[job->roles.family]};
    axes->labels[OCK_FAMILY_AXIS] = names;
    axes->families = OCK_NEW(arena, ock_family, names.count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < names.count; i++) {
        axes->families[i] = ock_family_named(names.items[i]);
        if (axes->families[i])
            continue;
        OCK_SCOPED(ock_buffer, known);
        for (const ock_family *family = ock_families; *family; family++)
            ock_buffer_print(&known, "%s%s", known.size ? ", " : "", (*family)->name);
        return OCK_MISUSE(error, "--family lists \"%s\", which is none of %s", names.items[i],
                          ock_buffer_text(&known));
    }
    return OCK_OK;
}

size_t ock_true_degree(ock_numbers curve)
{
    size_t degree = curve.count - 1;
    while (degree > 0 && curve.items[degree] == 0)
        degree--;
    return degree;
}

bool ock_sweep_has_family(const ock_sweep_axes *axes, bool (*test)(ock_family))
{
    for (size_t i = 0; i < axes->labels[OCK_FAMILY_AXIS].count; i++)
        if (test(axes->families[i]))
            return true;
    return false;
}

ock_status ock_sweep_read_axes(const ock_job *job, ock_arena *arena, ock_sweep_axes *axes,
                               ock_error *error)
{
    static const char *const ar1 = "ar1", *const normal = "normal";
    const bool draws_columns = job->curve.count == 0 && !job->fixed_columns;
    const ock_names correlations =
        job->correlation.count > 0 ? job->correlation : (ock_names){draws_columns, &ar1};
    const ock_names laws = job->noise.count > 0 ? job->noise : (ock_names){1, &normal};
    *axes =
        (ock_sweep_axes){.labels = {[OCK_CORRELATION_AXIS] = correlations, [OCK_NOISE_AXIS] = laws},
                         .blocks = OCK_NEW(arena, size_t, correlations.count),
                         .noise_laws = OCK_NEW(arena, ock_noise_law, laws.count)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < correlations.count; i++)
        OCK_TRY(read_correlation(correlations.items[i], &axes->blocks[i], error));
    for (size_t i = 0; i < laws.count; i++)
        OCK_TRY(read_noise_law(laws.items[i], &axes->noise_laws[i], error));
    OCK_TRY(read_families(job, arena, axes, error));
    return read_coefficients(job->coefficients, arena, axes, error);
}

void ock_sweep_place_cell(const ock_sweep_axes *axes, const size_t *places, ock_sweep_cell *cell)
{
    memcpy(cell->places, places, sizeof cell->places);
    if (axes->labels[OCK_CORRELATION_AXIS].count > 0)
        cell->block = ock_min(axes->blocks[places[OCK_CORRELATION_AXIS]], cell->p);
    if (cell->family->quadratic)
        cell->noise_law = axes->noise_laws[places[OCK_NOISE_AXIS]];
    if (axes->labels[OCK_COEFFICIENTS_AXIS].count == 0)
        return;
    cell->coefficients = axes->coefficients[places[OCK_COEFFICIENTS_AXIS]];
    cell->nonzero = 0;
    for (size_t j = 0; j < cell->coefficients.count; j++)
        cell->nonzero += cell->coefficients.items[j] != 0;
}
