/* Threads scan chunks of the text, each guessing that its first line starts a record. The guess
 * fails only inside a quoted line break, and such a chunk is scanned again (Ge et al. 2019). */
#include "input/csv/rows.h"

#include <string.h>

#include "base/memory.h"
#include "base/util.h"

enum { CHUNK_BYTES = 1 << 20 };

/* Counted from the chunk's first record. */
typedef struct {
    uint32_t offset, line;
} row_start;

/* The records that start in [begin, end). */
typedef struct {
    const char *begin, *end;
    const char *first;
    ock_place stop; /* after the last record, or at a broken one */
    ock_record last;
    ock_buffer starts;
    ock_line_tally comments, hash_rows;
    size_t first_row, first_line;
} chunk;

static size_t row_count(const chunk *part)
{
    return part->starts.size / sizeof(row_start);
}

static const char *guess_first_record(const chunk *part)
{
    const size_t size = (size_t)(part->end - part->begin);
    const char *line_end = memchr(part->begin - 1, '\n', size);
    if (!line_end)
        line_end = memchr(part->begin - 1, '\r', size);
    return line_end ? line_end + 1 : part->end;
}

static void add_to_tally(ock_line_tally *tally, size_t count, size_t line)
{
    if (tally->count == 0)
        tally->first_line = line;
    tally->count += count;
}

static void scan(const ock_csv *csv, const char *first, chunk *part)
{
    ock_buffer starts = part->starts;
    ock_buffer_clear(&starts);
    ock_place place = {first, 0};
    ock_record kind = OCK_RECORD_EMPTY;
    ock_line_tally comments = {0}, hash_rows = {0};
    while (place.at < part->end && !ock_record_is_broken(kind)) {
        const row_start start = {(uint32_t)(place.at - first), (uint32_t)place.line};
        const bool has_hash = place.at[0] == '#' && place.at[1] == ' ';
        kind = ock_csv_next_record(csv, &place);
        if (kind == OCK_RECORD_COMMENT || has_hash)
            add_to_tally(kind == OCK_RECORD_COMMENT ? &comments : &hash_rows, 1, start.line);
        if (kind == OCK_RECORD_ROW)
            OCK_PUT(&starts, start);
    }
    *part = (chunk){part->begin, part->end, first, place, kind, starts, comments, hash_rows, 0, 0};
    ock_source_release(csv->source, part->begin, place.at);
}

/* Mends wrong guesses, and numbers the rows and lines. */
static ock_status join(const ock_csv *csv, size_t count, chunk *parts, ock_csv_rows *rows,
                       ock_error *error)
{
    ock_place next = csv->body;
    for (chunk *part = parts; part < parts + count; part++) {
        if (part->first != next.at)
            scan(csv, next.at, part);
        OCK_CHECK_MEMORY(&part->starts, error);
        part->first_row = rows->count;
        part->first_line = next.line;
        rows->count += row_count(part);
        add_to_tally(&rows->comments, part->comments.count, next.line + part->comments.first_line);
        add_to_tally(&rows->hash_rows, part->hash_rows.count,
                     next.line + part->hash_rows.first_line);
        next = (ock_place){part->stop.at, next.line + part->stop.line};
        if (ock_record_is_broken(part->last))
            return ock_csv_refuse_record(csv, part->last, next.line, error);
    }
    return OCK_OK;
}

static void list_rows(const chunk *part, const ock_csv_rows *rows)
{
    const row_start *starts = (const row_start *)part->starts.data;
    for (size_t r = 0; r < row_count(part); r++) {
        rows->starts[part->first_row + r] = part->first + starts[r].offset;
        rows->lines[part->first_row + r] = (double)(part->first_line + starts[r].line);
    }
}

ock_status ock_csv_find_rows(const ock_csv *csv, int threads, ock_arena *scratch, ock_arena *kept,
                             ock_csv_rows *rows, ock_error *error)
{
    const size_t size = (size_t)(csv->source->end - csv->body.at);
    const size_t count = ock_ceil_div(size, CHUNK_BYTES);
    chunk *parts = OCK_NEW(scratch, chunk, count);
    OCK_CHECK_MEMORY(scratch, error);
#pragma omp parallel for schedule(dynamic, 4) num_threads(threads)
    for (size_t c = 0; c < count; c++) {
        parts[c].begin = csv->body.at + c * CHUNK_BYTES;
        parts[c].end = csv->body.at + ock_min((c + 1) * CHUNK_BYTES, size);
        scan(csv, c == 0 ? csv->body.at : guess_first_record(&parts[c]), &parts[c]);
    }

    const ock_status status = join(csv, count, parts, rows, error);
    rows->starts = OCK_NEW(scratch, const char *, rows->count + 1);
    rows->lines = OCK_NEW(kept, double, rows->count);
    ock_prefer_huge_pages(rows->starts, rows->count * sizeof *rows->starts);
    ock_prefer_huge_pages(rows->lines, rows->count * sizeof *rows->lines);
    const bool ready = status == OCK_OK && rows->starts && rows->lines;
#pragma omp parallel for schedule(dynamic, 4) num_threads(threads)
    for (size_t c = 0; c < count; c++) {
        if (ready)
            list_rows(&parts[c], rows);
        ock_buffer_free(&parts[c].starts);
    }
    OCK_TRY(status);
    if (!ready)
        return OCK_NO_MEMORY(error);
    rows->starts[rows->count] = csv->source->end;
    return OCK_OK;
}
