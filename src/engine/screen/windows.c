/* The chromosomes are laid end to end, far enough apart that no window spans two. */
#include "engine/screen/windows.h"

#include <math.h>

#include "data/design/variable.h"
#include "input/bank/variants.h"

static const double CHROMOSOME_LENGTH = 0x1p36;

enum { NAME, CHROMOSOME, START, END, FIELDS };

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

static ock_status check_layout(const ock_frame *frame, ock_error *error)
{
    const ock_table *table = &frame->table;
    if (table->field_count <= START)
        return OCK_FAIL(error,
                        "%s needs a header and the columns name, chromosome, start and perhaps "
                        "end, in that order",
                        frame->source);
    for (size_t f = START; f < ock_min(table->field_count, FIELDS); f++)
        OCK_TRY(ock_require_numbers((ock_cells){frame, &table->fields[f], NULL},
                                    "the columns are name, chromosome, start and perhaps end",
                                    error));
    return OCK_OK;
}

static const char *word_at(const ock_field *field, size_t row, char text[OCK_NUMBER_TEXT])
{
    return isnan(field->values[row]) ? "" : ock_value_word(field, field->values[row], text);
}

ock_status ock_set_windows(const ock_run_context *run, ock_names codes, ock_screen_request *request,
                           ock_error *error)
{
    const ock_frame *frame = run->response_positions;
    OCK_TRY(check_layout(frame, error));
    OCK_SCOPED(ock_arena, scratch);
    const ock_lookup chromosomes = ock_lookup_of(codes, &scratch);
    const ock_lookup names = ock_lookup_of(request->response_names, &scratch);
    OCK_CHECK_MEMORY(&scratch, error);
    const size_t count = request->response_names.count;
    const ock_field *fields = frame->table.fields;
    const ock_field *ends = &fields[frame->table.field_count > END ? END : START];
    ock_response *responses = request->responses;
    size_t placed = 0;
    for (size_t m = 0; m < count; m++)
        responses[m].from = responses[m].to = NAN;
    for (size_t row = 0; row < frame->table.rows; row++) {
        char text[OCK_NUMBER_TEXT];
        const size_t m = ock_lookup_find(&names, word_at(&fields[NAME], row, text)).exact;
        const char *code =
            ock_chromosome_code(word_at(&fields[CHROMOSOME], row, text), request->autosomes);
        const size_t chromosome = ock_lookup_find(&chromosomes, code).exact;
        const double start = fields[START].values[row], end = ends->values[row];
        if (m == OCK_NONE || chromosome == OCK_NONE || isnan(start))
            continue;
        if (!isnan(responses[m].from))
            return OCK_FAIL_AT(error, frame, fields[NAME].name, row,
                               "\"%s\" has a position already; give each response one",
                               request->response_names.items[m]);
        responses[m].from = place(chromosome, fmin(start, end) - (double)run->job->cis);
        responses[m].to = place(chromosome, fmax(start, end) + (double)run->job->cis);
        placed++;
    }
    if (placed == 0)
        return OCK_FAIL(error,
                        "%s puts no response on a chromosome of the variants; its first "
                        "column must name them, as \"%s\"",
                        frame->source, request->response_names.items[0]);
    if (placed < count)
        ock_result_note(run->result,
                        "Responses that %s puts on no chromosome of the variants are not tested: "
                        "%zu of %zu.",
                        frame->source, count - placed, count);
    return place_variants(run, codes, &chromosomes, &request->plan, error);
}
