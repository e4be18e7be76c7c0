#include "engine/screen/request.h"

#include <math.h>
#include <string.h>

#include "engine/screen/responses.h"
#include "engine/screen/windows.h"
#include "input/bank/samples.h"
#include "input/bank/variants.h"

static const ock_field *chromosomes_of(const ock_dataset *data)
{
    return data->bank && data->bank->details ? ock_table_find(data->bank->details, "chromosome")
                                             : NULL;
}

static ock_status list_responses(const ock_run_context *run, ock_screen_request *request,
                                 ock_error *error)
{
    if (run->responses) {
        request->response_names = run->responses->names;
        request->responses = run->responses->coded;
        return OCK_OK;
    }
    const ock_dataset *data = &run->design->data;
    ock_response *response = OCK_NEW(run->arena, ock_response, 1);
    const char **name = OCK_NEW(run->arena, const char *, 1);
    OCK_CHECK_MEMORY(run->arena, error);
    *response = (ock_response){data->family, data->response, .classes = data->classes};
    *name = ock_result_fact(run->result, "response");
    request->response_names = (ock_names){1, name};
    request->responses = response;
    return OCK_OK;
}

/* Whether the sample's rows hold two different values. */
static bool varies(const ock_sample *sample, const double *by_row)
{
    double first = NAN;
    for (size_t i = 0; i < sample->count; i++) {
        const double value = by_row[ock_sample_row(sample, i)];
        if (islessgreater(value, first))
            return true;
        first = isnan(first) ? value : first;
    }
    return false;
}

/* As plink2 --glm does. If sex is kept already, the second copy is aliased and left out. */
static void adjust_for_sex(const ock_run_context *run, const bool *is_on_x, size_t count,
                           ock_screen_plan *plan)
{
    const double *sex = ock_sex_of(run->frame);
    if (count == 0 || !sex || !varies(&run->design->training, sex))
        return;
    plan->takes_extra = is_on_x;
    plan->extra = sex;
    ock_result_note(run->result, "Variants on X (%zu) are adjusted for SEX too, as in plink2.",
                    count);
}

static ock_status describe_variants(const ock_run_context *run, ock_screen_request *request,
                                    ock_error *error)
{
    const ock_dataset *data = &run->design->data;
    const ock_field *chromosomes = chromosomes_of(data);
    const size_t labels = ock_field_label_count(chromosomes);
    const char **codes = OCK_NEW(run->arena, const char *, labels);
    bool *is_variant = OCK_NEW(run->arena, bool, data->column_count);
    bool *is_on_x = OCK_NEW(run->arena, bool, data->column_count);
    bool *is_haploid = OCK_NEW(run->arena, bool, data->column_count);
    OCK_CHECK_MEMORY(run->arena, error);
    request->autosomes = ock_count_autosomes(chromosomes, run->job->autosomes);
    for (size_t i = 0; i < labels; i++)
        codes[i] = ock_chromosome_code(ock_field_label(chromosomes, i), request->autosomes);
    size_t on_x = 0;
    for (size_t j = 0; j < data->column_count; j++) {
        is_variant[j] = !data->columns[j].values;
        const char *code =
            is_variant[j] ? codes[(size_t)chromosomes->values[data->columns[j].slot]] : "";
        is_on_x[j] = strcmp(code, "X") == 0;
        is_haploid[j] = strcmp(code, "Y") == 0 || strcmp(code, "MT") == 0;
        on_x += is_on_x[j];
    }
    request->plan.is_variant = is_variant;
    request->is_haploid = is_haploid;
    adjust_for_sex(run, is_on_x, on_x, &request->plan);
    return run->response_positions
               ? ock_set_windows(run, (ock_names){labels, codes}, request, error)
               : OCK_OK;
}

ock_status ock_screen_request_of(const ock_run_context *run, ock_screen_request *request,
                                 ock_error *error)
{
    *request = (ock_screen_request){
        .plan = {.statistic = (ock_statistic)run->job->statistic,
                 .fixed_dispersion = run->job->dispersion == OCK_DISPERSION_FIXED,
                 .robust = run->job->robust || run->design->cluster_ids,
                 .clusters = run->design->cluster_ids,
                 .report_below = run->job->report_below}};
    OCK_TRY(list_responses(run, request, error));
    request->plan.response_count = request->response_names.count;
    request->plan.responses = request->responses;
    if (chromosomes_of(&run->design->data))
        return describe_variants(run, request, error);
    return run->response_positions
               ? OCK_MISUSE(error,
                            "--response-positions needs genotypes, whose variants have positions")
               : OCK_OK;
}
