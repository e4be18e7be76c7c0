#include "engine/attention.h"

#include "base/util.h"
#include "job/command_line.h"
#include "job/values.h"

enum {
    MESSAGE_BYTES = sizeof(ock_error) - 1,
    COMMAND_BYTES = 600, /* beyond this, too little is left for the causes */
    TAIL_BYTES = 24      /* for "and 123456 more" */
};

typedef enum { WHOLE_REASON, CAUSE, NAME } detail;

/* The job with the refused columns dropped and the gaps marked. False if --drop cannot help. */
static bool amend(ock_job *job, const ock_attention *attention, ock_arena *arena)
{
    const ock_names old = job->roles.drop;
    const char **names = OCK_NEW(arena, const char *, old.count + attention->refusal_count);
    const ock_option *drop = NULL;
    ock_error unused;
    bool works = names && ock_option_find("drop", &drop, &unused) == OCK_OK;
    for (size_t i = 0; works && i < old.count; i++)
        names[i] = old.items[i];
    for (size_t i = 0; works && i < attention->refusal_count; i++) {
        names[old.count + i] = attention->refusals[i].column;
        works = attention->refusals[i].droppable;
    }
    const ock_names dropped = {old.count + attention->refusal_count, names};
    return works && ock_option_set_list(job, drop, dropped, arena, &unused) == OCK_OK &&
           (attention->gap_count == 0 ||
            ock_job_set_in(job, "missing", "indicator", arena, &unused) == OCK_OK);
}

static void write_remedy(const ock_job *job, const ock_attention *attention, ock_buffer *text)
{
    OCK_SCOPED(ock_arena, arena);
    ock_job amended = *job;
    if (!amend(&amended, attention, &arena))
        return;
    if (job->data) {
        ock_buffer_print(text, ". This would work: ");
        ock_job_write_command(&amended, text);
    }
    if (!job->data || text->size > COMMAND_BYTES) {
        ock_buffer_clear(text);
        ock_buffer_print(text, ". It would work with");
        ock_job_write_option(&amended, "drop", text);
        ock_job_write_option(&amended, "missing", text);
    }
    if (text->size > COMMAND_BYTES) {
        ock_buffer_clear(text);
        ock_buffer_print(text, ". Name the columns to use with -x%s",
                         attention->gap_count ? ", and add --missing indicator" : "");
    }
}

/* Returns how many fit into `room` bytes. A reason reads: FILE line N, column "c": cause; remedy */
static size_t write_refusals(const char *source, const ock_attention *attention, detail wanted,
                             size_t room, ock_buffer *text)
{
    for (size_t i = 0; i < attention->refusal_count; i++) {
        const char *reason = attention->refusals[i].reason;
        if (strncmp(reason, source, strlen(source)) == 0)
            reason += strlen(source) + strspn(reason + strlen(source), ", ");
        const char *remedy = wanted == CAUSE ? strstr(reason, "; ") : NULL;
        OCK_SCOPED(ock_buffer, item);
        if (wanted == NAME)
            ock_buffer_print(&item, "%s \"%s\"", i ? "," : "", attention->refusals[i].column);
        else
            ock_buffer_print(&item, " (%zu) %.*s", i + 1,
                             (int)(remedy ? (size_t)(remedy - reason) : strlen(reason)), reason);
        if (text->size + item.size + TAIL_BYTES > room) {
            ock_buffer_print(text, " and %zu more", attention->refusal_count - i);
            return i;
        }
        ock_buffer_put(text, item.data, item.size);
    }
    return attention->refusal_count;
}

static void describe_refusals(const char *source, const ock_attention *attention, size_t room,
                              ock_buffer *text)
{
    const size_t count = attention->refusal_count;
    if (count == 1 && strlen(attention->refusals->reason) <= room) {
        ock_buffer_print(text, "%s", attention->refusals->reason);
        return;
    }
    for (detail wanted = WHOLE_REASON; wanted <= NAME; wanted++) {
        ock_buffer_clear(text);
        ock_buffer_print(text, "%.100s: %zu column%s cannot be used as %s:", source, count,
                         ock_plural((double)count),
                         wanted == WHOLE_REASON
                             ? "they are"
                             : "they are (fix them, or name factors in --factor)");
        if (write_refusals(source, attention, wanted, room, text) == count)
            return;
    }
}

static void describe_gaps(const ock_attention *attention, size_t room, ock_buffer *text)
{
    if (attention->lost_rows > 0)
        ock_buffer_print(text,
                         "missing values would cost %zu of %zu rows; --missing indicator keeps "
                         "them all%s. Missing:",
                         attention->lost_rows, attention->rows,
                         attention->lost_rows + 1 < attention->rows
                             ? ", and --missing drop accepts the loss"
                             : "");
    else
        ock_buffer_print(text,
                         "the mean would fill over half of a column's %zu rows; pass --missing "
                         "indicator, or --drop it. Missing:",
                         attention->rows);
    for (size_t i = 0; i < attention->gap_count; i++) {
        OCK_SCOPED(ock_buffer, item);
        ock_buffer_print(&item, "%s \"%s\" %zu", i ? "," : "", attention->gaps[i].column,
                         attention->gaps[i].rows);
        if (text->size + item.size + TAIL_BYTES > room) {
            ock_buffer_print(text, " and %zu more", attention->gap_count - i);
            return;
        }
        ock_buffer_put(text, item.data, item.size);
    }
}

void ock_explain_attention(const ock_job *job, const char *source, const ock_attention *attention,
                           ock_error *error)
{
    enum { GAP_BYTES = 200 }; /* the least that describes the gaps */
    OCK_SCOPED(ock_buffer, remedy);
    OCK_SCOPED(ock_buffer, text);
    write_remedy(job, attention, &remedy);
    const size_t room = MESSAGE_BYTES - remedy.size;
    if (attention->refusal_count > 0)
        describe_refusals(source, attention, room - (attention->gap_count ? GAP_BYTES : 0), &text);
    if (attention->gap_count > 0) {
        ock_buffer_print(&text, "%.100s%s", attention->refusal_count ? "" : source,
                         attention->refusal_count ? ". Also, " : ": ");
        describe_gaps(attention, room, &text);
    }
    if (!text.failed && !remedy.failed)
        ock_error_set(error, "%.*s%s", (int)room, ock_buffer_text(&text), ock_buffer_text(&remedy));
}
