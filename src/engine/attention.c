#include "engine/attention.h"

#include <ctype.h>

#include "base/dictionary.h"
#include "base/sort.h"
#include "base/util.h"
#include "job/command_line.h"
#include "job/values.h"

enum {
    MESSAGE_BYTES = sizeof(ock_error) - 1,
    COMMAND_BYTES = 600, /* beyond this, too little is left for the causes */
    TAIL_BYTES = 24      /* for "and 123456 more" */
};

/* From the longest. At SHARED_CAUSE, columns with one kind of cause follow the first of them. */
typedef enum { WHOLE_REASON, SHARED_CAUSE, NAME } detail;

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

/* A reason reads: FILE line N, column "c": cause; remedy. This skips the file. */
static const char *without_source(const char *reason, const char *source)
{
    const size_t length = strlen(source);
    return strncmp(reason, source, length) ? reason
                                           : reason + length + strspn(reason + length, ", ");
}

/* Appends a reason without its remedy, and with long values cut short. `of_kind` leaves out values,
 * numbers and the place, so that causes of one kind read the same. */
static void put_cause(const char *reason, bool of_kind, ock_buffer *text)
{
    enum { VALUE_BYTES = 24 };
    const char *cause = strstr(reason, "\": ");
    cause = cause ? cause + strlen("\": ") : reason;
    ock_buffer_put(text, reason, of_kind ? 0 : (size_t)(cause - reason));
    for (const char *at = cause; *at && *at != ';'; at++) {
        const char *closing = *at == '"' ? strchr(at + 1, '"') : NULL;
        if (closing && !of_kind) {
            int length = (int)ock_min((size_t)(closing - at), VALUE_BYTES);
            while ((at[length] & 0xc0) == 0x80) /* inside a UTF-8 character */
                length--;
            ock_buffer_print(text, "%.*s%s\"", length, at, at + length < closing ? "..." : "");
        } else if (!closing && !(of_kind && isdigit((unsigned char)*at))) {
            ock_buffer_put(text, at, 1);
        }
        at = closing ? closing : at;
    }
}

/* The refusals in the order of the kinds of their causes. A key numbers the kind. */
static ock_keyed *sort_by_kind(const ock_attention *attention, ock_arena *arena)
{
    OCK_SCOPED(ock_dictionary, kinds);
    ock_keyed *order = OCK_NEW(arena, ock_keyed, attention->refusal_count);
    for (size_t i = 0; order && i < attention->refusal_count; i++) {
        OCK_SCOPED(ock_buffer, kind);
        put_cause(attention->refusals[i].reason, true, &kind);
        order[i] =
            (ock_keyed){(double)ock_dictionary_add(&kinds, ock_buffer_text(&kind), kind.size), i};
    }
    if (order)
        ock_sort_keyed(attention->refusal_count, order);
    return order;
}

/* What goes before the name of the index-th column, which follows `alike` others of its kind. */
static const char *joiner(detail wanted, size_t index, size_t alike)
{
    if (wanted == SHARED_CAUSE && alike == 1)
        return "; likewise";
    return index > 0 ? "," : "";
}

static void put_reason(const char *reason, size_t number, detail wanted, ock_buffer *text)
{
    ock_buffer_print(text, " (%zu) ", number);
    if (wanted == WHOLE_REASON)
        ock_buffer_print(text, "%s", reason);
    else
        put_cause(reason, false, text);
}

/* Returns how many fit into `room` bytes. */
static size_t write_refusals(const char *source, const ock_attention *attention, detail wanted,
                             size_t room, ock_buffer *text)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_keyed *order = sort_by_kind(attention, &arena);
    for (size_t i = 0, number = 1, alike = 0; order && i < attention->refusal_count; i++) {
        const ock_refusal *refusal = &attention->refusals[order[i].index];
        const char *reason = without_source(refusal->reason, source);
        alike = i > 0 && order[i].key == order[i - 1].key ? alike + 1 : 0;
        OCK_SCOPED(ock_buffer, item);
        if (wanted == NAME || (wanted == SHARED_CAUSE && alike > 0))
            ock_buffer_print(&item, "%s \"%s\"", joiner(wanted, i, alike), refusal->column);
        else
            put_reason(reason, number++, wanted, &item);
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
