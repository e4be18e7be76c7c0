/* Matrix Market files (Boisvert, Pozo and Remington 1996): a banner, comments, a line of sizes,
 * and then a line for each entry. */
#include <math.h>

#include "base/util.h"
#include "input/bank/entries.h"
#include "input/bank/lines.h"
#include "input/bank/readers.h"

typedef struct {
    ock_lines lines;
    bool is_dense, is_pattern;
    double mirror;       /* an entry off the diagonal also stands across it, times this */
    size_t sizes[3];     /* rows, columns and entries, as the file has them */
    const char *body;    /* the text after the line of sizes */
    size_t lines_before; /* the body */
    bool is_transposed;
    ock_error *error;
} market;

static void market_free(market *self)
{
    ock_lines_free(&self->lines);
}

static ock_status refuse(const market *self, const char *cause)
{
    return OCK_FAIL(self->error, "%s line %zu: %s; copy or write the file again",
                    self->lines.source.name, self->lines.number, cause);
}

static bool next_data_line(ock_lines *lines)
{
    while (ock_lines_next(lines))
        if (lines->words[0].text[0] != '%')
            return true;
    return false;
}

/* OCK_NONE unless the word is a whole number. */
static size_t whole_number(ock_cell word)
{
    double value = 0;
    const bool is_whole = ock_cell_number(word, '.', &value) && value >= 0 && value < 0x1p53 &&
                          value == (double)(size_t)value;
    return is_whole ? (size_t)value : OCK_NONE;
}

static ock_status read_banner(market *self)
{
    const ock_cell *words = self->lines.words;
    if (!ock_lines_next(&self->lines) || self->lines.count != 5 ||
        !ock_word_is(words[0], "%%MatrixMarket") || !ock_word_is(words[1], "matrix"))
        return refuse(self, "it does not start like \"%%MatrixMarket matrix coordinate real "
                            "general\"");
    self->is_dense = ock_word_is(words[2], "array");
    self->is_pattern = ock_word_is(words[3], "pattern") && !self->is_dense;
    self->mirror = ock_word_is(words[4], "symmetric") - ock_word_is(words[4], "skew-symmetric");
    if (!self->is_dense && !ock_word_is(words[2], "coordinate"))
        return refuse(self, "the format must be coordinate or array");
    if (!self->is_pattern && !ock_word_is(words[3], "real") && !ock_word_is(words[3], "double") &&
        !ock_word_is(words[3], "integer") && !ock_word_is(words[3], "unsigned-integer"))
        return refuse(self, "the values must be real, integer or pattern");
    if (self->mirror == 0 && !ock_word_is(words[4], "general"))
        return refuse(self, "the matrix must be general, symmetric or skew-symmetric");
    return OCK_OK;
}

static ock_status read_sizes(market *self)
{
    size_t *sizes = self->sizes;
    bool is_valid = next_data_line(&self->lines) && self->lines.count == 3U - self->is_dense;
    for (size_t w = 0; is_valid && w < self->lines.count; w++)
        is_valid = (sizes[w] = whole_number(self->lines.words[w])) != OCK_NONE;
    if (!is_valid || sizes[0] == 0 || sizes[1] == 0)
        return refuse(self, "the numbers of rows, columns and entries are not there");
    if (ock_max(sizes[0], sizes[1]) > OCK_MOST_EXTENT)
        return OCK_FAIL(self->error, "%s is %zu by %zu; the limit is %d each way",
                        self->lines.source.name, sizes[0], sizes[1], OCK_MOST_EXTENT);
    if (self->mirror != 0 && sizes[0] != sizes[1])
        return refuse(self, "a symmetric matrix must be square");
    if (self->is_dense)
        sizes[2] = self->mirror == 0  ? sizes[0] * sizes[1]
                   : self->mirror > 0 ? sizes[0] * (sizes[0] + 1) / 2
                                      : sizes[0] * (sizes[0] - 1) / 2;
    self->body = self->lines.next;
    self->lines_before = self->lines.number;
    return OCK_OK;
}

/* A dense file goes down each column, and from the diagonal if it is symmetric. */
static void next_dense_place(const market *self, size_t *place)
{
    if (++place[0] < self->sizes[0])
        return;
    place[1]++;
    place[0] = self->mirror == 0 ? 0 : place[1] + (self->mirror < 0);
}

static ock_status read_entry(const market *self, size_t *place, double *value)
{
    const ock_lines *lines = &self->lines;
    const size_t indices = self->is_dense ? 0 : 2;
    if (lines->count != indices + !self->is_pattern)
        return refuse(self, lines->next == lines->source.end
                                ? "the last entry is incomplete, so the file is truncated"
                                : "the entry has the wrong number of fields");
    for (size_t axis = 0; axis < indices; axis++)
        if ((place[axis] = whole_number(lines->words[axis]) - 1) >= self->sizes[axis])
            return refuse(self, "the entry lies outside the matrix, whose indices start at 1");
    *value = 1;
    if (self->is_pattern || ock_cell_number(lines->words[indices], '.', value))
        return OCK_OK;
    *value = NAN;
    return ock_cell_is_missing(lines->words[indices]) ? OCK_OK
                                                      : refuse(self, "the value is not a number");
}

static ock_status scan(void *context, ock_entries *entries)
{
    market *self = context;
    self->lines.next = self->body;
    self->lines.number = self->lines_before;
    size_t count = 0, place[2] = {self->mirror < 0, 0};
    bool sides[2] = {false, false}; /* whether any entry is below the diagonal, and above */
    for (; next_data_line(&self->lines); count++, next_dense_place(self, place)) {
        double value = 0;
        if (count == self->sizes[2])
            return refuse(self, "there are more entries than the header says");
        OCK_TRY(read_entry(self, place, &value));
        const size_t row = place[self->is_transposed], column = place[!self->is_transposed];
        if (value == 0)
            continue;
        ock_entries_put(entries, row, column, value);
        if (self->mirror == 0 || row == column)
            continue;
        ock_entries_put(entries, place[!self->is_transposed], place[self->is_transposed],
                        self->mirror * value);
        sides[row < column] = true;
        if (sides[0] && sides[1])
            return refuse(self, "a symmetric matrix has entries on both sides of its diagonal");
    }
    if (count < self->sizes[2])
        return OCK_FAIL(self->error,
                        "%s is truncated: it has %zu of the %zu entries that its header promises; "
                        "copy or write it again",
                        self->lines.source.name, count, self->sizes[2]);
    return OCK_OK;
}

ock_status ock_market_read(const char *path, const ock_read_options *options,
                           const ock_frame *pheno, ock_frame *frame, ock_error *error)
{
    OCK_SCOPED(market, self);
    self.error = error;
    OCK_TRY(ock_lines_open(path, &self.lines, error));
    OCK_TRY(read_banner(&self));
    OCK_TRY(read_sizes(&self));
    const size_t *sizes = self.sizes, given = pheno->table.rows;
    self.is_transposed = options->row_axis == OCK_ROWS_LAST;
    if (given == sizes[!self.is_transposed] && given != sizes[self.is_transposed])
        return OCK_MISUSE(error,
                          "%s has %zu rows, but %s is %zu by %zu; if each of its %s goes with one "
                          "of them, pass --row-axis %s",
                          pheno->source, given, path, sizes[0], sizes[1],
                          self.is_transposed ? "rows" : "columns",
                          self.is_transposed ? "first" : "last");
    /* An entry takes at least two bytes, which bounds what a damaged header can ask for. */
    const size_t count = ock_min(sizes[2], (size_t)(self.lines.source.end - self.body) / 2 + 1);
    const ock_entry_source source = {.name = path,
                                     .rows = sizes[self.is_transposed],
                                     .columns = sizes[!self.is_transposed],
                                     .count = self.mirror == 0 ? count : 2 * count,
                                     .scan = scan,
                                     .context = &self};
    frame->table.rows = frame->table.capacity = source.rows;
    return ock_entries_gather(&source, &frame->bank, error);
}
