/* The chromosomes are laid end to end, far enough apart that no window spans two. */
#include "engine/screen/windows.h"

#include <math.h>
#include <strings.h>

#include "data/design/variable.h"
#include "input/bank/variants.h"
#include "input/csv/value.h"

static const double CHROMOSOME_LENGTH = 0x1p36;
static const char LAYOUTS[] = "give a header and the columns name, chromosome, start and perhaps "
                              "end; a BED file needs a header such as \"#chr start end name\"";

typedef struct {
    const ock_field *name, *chromosome, *start, *end;
    bool is_bed; /* starts count from 0 */
} layout;

static double place(size_t chromosome, double position)
{
    return (double)chromosome * CHROMOSOME_LENGTH + fmin(fmax(position, 0), CHROMOSOME_LENGTH - 1);
}

static ock_status place_variants(const ock_run_context *run, ock_names codes,
                                 const ock_lookup *chromosomes, ock_screen_plan *plan,
                                 ock_error *error)
{
    const ock_dataset *data = &run->design->data;
    const ock_field *details = data->bank->details->fields;
    double *positions = OCK_NEW(run->arena, double, data->column_count);
    OCK_CHECK_MEMORY(run->arena, error);
    for (size_t j = 0; j < data->column_count; j++) {
        const size_t slot = data->columns[j].slot;
        const char *code =
            plan->is_variant[j] ? codes.items[(size_t)details[OCK_CHROMOSOME].values[slot]] : NULL;
        positions[j] = code ? place(ock_lookup_find(chromosomes, code).exact,
                                    details[OCK_POSITION].values[slot])
                            : NAN;
    }
    plan->positions = positions;
    return OCK_OK;
}

/* The first column with one of the headings, after any "#". NULL ends them. */
static const ock_field *headed(const ock_table *table, const char *const *headings)
{
    for (size_t f = 0; f < table->field_count; f++) {
        const char *name = table->fields[f].name;
        for (size_t i = 0; headings[i]; i++)
            if (strcasecmp(name + (name[0] == '#'), headings[i]) == 0)
                return &table->fields[f];
    }
    return NULL;
}

/* A strand may be written 1 and -1. Text with a number in it is taken for a flawed end. */
static bool may_be_end(const ock_field *field)
{
    bool has_numbers = field->type != OCK_TEXT;
    double value = 0;
    for (size_t label = 0; !has_numbers && label < ock_field_label_count(field); label++)
        has_numbers = ock_grouped_number(ock_field_label(field, label), '.', &value);
    return has_numbers && strcasecmp(field->name, "strand") != 0;
}

/* Headings decide where they are known, and the order elsewhere. */
static layout layout_of(const ock_table *table)
{
    const ock_field *first = table->fields;
    const ock_field *chromosome =
        headed(table, (const char *const[]){"chr", "chrom", "chromosome", NULL});
    const ock_field *start = headed(table, (const char *const[]){"start", "chromStart", NULL});
    const ock_field *end = headed(table, (const char *const[]){"end", "chromEnd", "stop", NULL});
    if (chromosome == first && start == first + 1 && end == first + 2 && table->field_count > 3)
        return (layout){first + 3, chromosome, start, end, true};
    start = start ? start : first + 2;
    if (!end)
        end = start + 1 < first + table->field_count && may_be_end(start + 1) ? start + 1 : start;
    return (layout){first, chromosome ? chromosome : first + 1, start, end, false};
}

static ock_status find_layout(const ock_frame *frame, layout *columns, ock_error *error)
{
    if (frame->table.field_count < 3)
        return OCK_FAIL(error, "%s has too few columns; %s", frame->source, LAYOUTS);
    *columns = layout_of(&frame->table);
    if (columns->name == columns->chromosome)
        return OCK_FAIL(error, "%s has the chromosome first, without the other columns of BED; %s",
                        frame->source, LAYOUTS);
    OCK_TRY(ock_require_numbers((ock_cells){frame, columns->start, NULL}, LAYOUTS, error));
    return ock_require_numbers((ock_cells){frame, columns->end, NULL}, LAYOUTS, error);
}

static const char *word_at(const ock_field *field, size_t row, char text[OCK_NUMBER_TEXT])
{
    return isnan(field->values[row]) ? "" : ock_value_word(field, field->values[row], text);
}

ock_status ock_set_windows(const ock_run_context *run, ock_names codes, ock_screen_request *request,
                           ock_error *error)
{
    const ock_frame *frame = run->response_positions;
    layout columns;
    OCK_TRY(find_layout(frame, &columns, error));
    OCK_SCOPED(ock_arena, scratch);
    const ock_lookup chromosomes = ock_lookup_of(codes, &scratch);
    const ock_lookup names = ock_lookup_of(request->response_names, &scratch);
    OCK_CHECK_MEMORY(&scratch, error);
    const size_t count = request->response_names.count;
    ock_response *responses = request->responses;
    size_t placed = 0;
    for (size_t m = 0; m < count; m++)
        responses[m].from = responses[m].to = NAN;
    for (size_t row = 0; row < frame->table.rows; row++) {
        char text[OCK_NUMBER_TEXT];
        const size_t m = ock_lookup_find(&names, word_at(columns.name, row, text)).exact;
        const char *code =
            ock_chromosome_code(word_at(columns.chromosome, row, text), request->autosomes);
        const size_t chromosome = ock_lookup_find(&chromosomes, code).exact;
        const double start = columns.start->values[row] + columns.is_bed;
        const double end = columns.end->values[row];
        if (m == OCK_NONE || chromosome == OCK_NONE || isnan(start))
            continue;
        if (!isnan(responses[m].from))
            return OCK_FAIL_AT(error, frame, columns.name->name, row,
                               "\"%s\" has a position already; give each response one",
                               request->response_names.items[m]);
        responses[m].from = place(chromosome, fmin(start, end) - (double)run->job->cis);
        responses[m].to = place(chromosome, fmax(start, end) + (double)run->job->cis);
        placed++;
    }
    if (placed == 0)
        return OCK_FAIL(error,
                        "%s puts no response on a chromosome of the variants; its column "
                        "\"%s\" must name them, as \"%s\", or else %s",
                        frame->source, columns.name->name, request->response_names.items[0],
                        LAYOUTS);
    if (placed < count)
        ock_result_note(run->result,
                        "Responses that %s puts on no chromosome of the variants are not tested: "
                        "%zu of %zu.",
                        frame->source, count - placed, count);
    return place_variants(run, codes, &chromosomes, &request->plan, error);
}
