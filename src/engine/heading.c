#include "engine/heading.h"

#include "base/util.h"
#include "job/commands.h"
#include "report/text.h"

enum { MOST_BASELINES = 8 };

static void print_classes(ock_result *result)
{
    const double events = ock_result_number(result, "events");
    const double others = ock_result_number(result, "non_events");
    const double censored = ock_result_number(result, "censored");
    if (others > 0)
        ock_buffer_print(&result->text, "%.0f event%s and %.0f non-event%s\n", events,
                         ock_plural(events), others, ock_plural(others));
    if (censored >= 0)
        ock_buffer_print(&result->text, "%.0f event%s and %.0f censored\n", events,
                         ock_plural(events), censored);
    const ock_table *classes = ock_result_find(result, "classes");
    for (size_t row = 0; classes && row < ock_min(classes->rows, MOST_BASELINES); row++) {
        ock_buffer_print(&result->text, "%s", row ? ", " : "Classes: ");
        ock_print_safely(&result->text, ock_table_text(classes, "class", row));
        ock_buffer_print(&result->text, " (%.0f)", ock_table_number(classes, "rows", row));
    }
    if (classes)
        ock_buffer_print(&result->text, "%s\n",
                         classes->rows > MOST_BASELINES ? " and more in the table classes" : "");
}

static void print_baselines(ock_result *result)
{
    const ock_table *factors = ock_result_find(result, "factors");
    if (!factors)
        return;
    ock_buffer *text = &result->text;
    for (size_t row = 0; row < ock_min(factors->rows, MOST_BASELINES); row++) {
        ock_buffer_print(text, "%s", row ? ", " : "Baselines: ");
        ock_print_safely(text, ock_table_text(factors, "factor", row));
        ock_buffer_print(text, " = ");
        ock_print_safely(text, ock_table_text(factors, "baseline", row));
    }
    if (factors->rows > MOST_BASELINES)
        ock_buffer_print(text, " and %zu more in the table factors",
                         factors->rows - MOST_BASELINES);
    ock_buffer_print(text, "\n");
}

void ock_print_heading(const ock_run_context *run)
{
    const ock_design *design = run->design;
    ock_buffer *text = &run->result->text;
    const char *event = ock_result_fact(run->result, "event");
    ock_buffer_print(text, "%s: ", ock_command_names[run->job->command]);
    ock_print_safely(text, ock_result_fact(run->result, "response"));
    ock_buffer_print(text, " (%s%s", ock_result_fact(run->result, "family"),
                     event ? ", event " : "");
    ock_print_safely(text, event ? event : "");
    ock_buffer_print(text, "), %zu rows, %zu candidates", design->training.count,
                     design->data.candidates);
    if (design->test.count > 0)
        ock_buffer_print(text, ", %zu test rows", design->test.count);
    if (design->dropped_rows > 0)
        ock_buffer_print(text, ", %zu rows dropped", design->dropped_rows);
    const double imputed = ock_result_number(run->result, "imputed_cells");
    if (imputed > 0)
        ock_buffer_print(text, ", %.0f cell%s imputed", imputed, ock_plural(imputed));
    ock_buffer_print(text, "\n");
    if (design->cases > 0)
        ock_buffer_print(text, "A table that counts %.0f cases\n", design->cases);
    else
        print_classes(run->result);
    print_baselines(run->result);
}
