#include "input/csv/preview.h"

#include <string.h>

#include "base/util.h"
#include "input/csv/value.h"

enum {
    SAMPLE_BYTES = 1 << 16,
    LATE_RECORDS = 3 /* taken after SAMPLE_BYTES, so that a wide table shows some rows */
};

bool ock_csv_is_missing(const ock_csv *csv, ock_cell cell)
{
    return ock_cell_is_missing(cell) || ock_cell_is_listed_missing(csv, cell) ||
           (cell.length == 2 && cell.text[0] == '.');
}

char ock_cell_decimal_mark(ock_cell cell)
{
    double value;
    if (ock_cell_number(cell, '.', &value))
        return memchr(cell.text, '.', cell.length) ? '.' : '\0';
    return ock_cell_number(cell, ',', &value) && cell.text[cell.length - 1] != ',' ? ',' : 'x';
}

ock_previewed_record ock_csv_examine(const ock_csv *csv, ock_place place)
{
    ock_previewed_record found = {.place = place, .extent = ock_csv_extent(csv, place.at)};
    const char *at = place.at;
    for (size_t c = 0; at && c < OCK_EXAMINED_CELLS; c++) {
        ock_cell cell;
        at = ock_csv_cell(csv, at, &cell);
        if (ock_cell_decimal_mark(cell) != 'x')
            found.numbers++;
        else if (!ock_csv_is_missing(csv, cell))
            found.words++;
    }
    return found;
}

static void take_records(ock_preview *taken, ock_place start)
{
    ock_place place = start, comment = {0};
    for (size_t late = 0; place.at < taken->csv.source->end && late < LATE_RECORDS &&
                          taken->count < OCK_PREVIEW_RECORDS;) {
        const ock_place here = place;
        const ock_record kind = ock_csv_next_record(&taken->csv, &place);
        if (ock_record_is_broken(kind)) {
            taken->broken = kind;
            taken->broken_line = here.line;
            return;
        }
        if (kind == OCK_RECORD_COMMENT)
            comment = here;
        if (kind != OCK_RECORD_ROW)
            continue;
        taken->records[taken->count] = ock_csv_examine(&taken->csv, here);
        taken->records[taken->count++].comment = comment;
        comment = (ock_place){0};
        late += place.at - taken->records[0].place.at > SAMPLE_BYTES;
    }
}

/* The usual extent is the one that holds the most numbers and cells, since titles hold few. The
 * right separator gives most records that extent, and cuts out whole numbers. */
static void score(ock_preview *taken)
{
    size_t most = 0;
    for (size_t r = 0; r < taken->count; r++) {
        const size_t cells = taken->records[r].extent.cells;
        if (cells == taken->usual.cells)
            continue;
        size_t alike = 0, filled = 0, numbers = 0, words = 0;
        for (const ock_previewed_record *other = taken->records;
             other < taken->records + taken->count; other++)
            if (other->extent.cells == cells) {
                alike++;
                filled = ock_max(filled, other->extent.filled);
                numbers += other->numbers;
                words += other->words;
            }
        const size_t weight = alike * ock_min(cells, 8) + 4 * ock_min(numbers, 8 * alike);
        if (weight < most)
            continue;
        most = weight;
        taken->usual = (ock_extent){cells, filled};
        const double numeric = (double)numbers / (double)ock_max(numbers + words, 1);
        taken->score = cells < 2 ? 0 : (double)alike / (double)taken->count * (0.1 + numeric);
    }
}

ock_preview ock_csv_preview(const ock_csv *csv, char separator, ock_place start)
{
    ock_preview taken = {.csv = *csv};
    taken.csv.separator = separator;
    take_records(&taken, start);
    score(&taken);
    return taken;
}
