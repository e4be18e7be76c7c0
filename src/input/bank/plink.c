/* PLINK 1 genotypes: a .fam line for each sample, a .bim line for each variant, and in the .bed
 * three bytes of header and then each variant's calls, padded to a whole byte. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "input/bank/fingerprint.h"
#include "input/bank/labels.h"
#include "input/bank/lines.h"
#include "input/bank/readers.h"
#include "input/bank/variants.h"

enum { HEADER = 3, WORDS = 6 };

typedef struct {
    ock_bank bank;
    ock_variant_list variants;
    const char *path;
    uint8_t *file;
    size_t size, stride;
} genotypes;

static const uint8_t *packed(const ock_bank *bank, size_t slot)
{
    const genotypes *self = (const genotypes *)bank;
    return self->file + HEADER + slot * self->stride;
}

static uint64_t fingerprint(const ock_bank *bank, int threads)
{
    return ock_file_fingerprint(((const genotypes *)bank)->path, threads);
}

static void close_genotypes(ock_bank *bank)
{
    genotypes *self = (genotypes *)bank;
    if (self->file)
        munmap(self->file, self->size);
    ock_variant_list_free(&self->variants);
    free(self);
}

/* A file has six fields, or five if its first line has. PLINK ignores any after the sixth. */
static ock_status check_width(const ock_lines *lines, size_t *width, ock_error *error)
{
    const size_t count = ock_min(lines->count, WORDS);
    *width = *width ? *width : ock_max(count, WORDS - 1);
    if (count == *width)
        return OCK_OK;
    return OCK_FAIL(error,
                    "%s line %zu has %zu fields where %zu are needed; the file may be truncated, "
                    "so copy or make it again",
                    lines->source.name, lines->number, lines->count, *width);
}

static double sex_of(ock_cell word)
{
    if (ock_word_is(word, "1") || ock_word_is(word, "M"))
        return 1;
    return ock_word_is(word, "2") || ock_word_is(word, "F") ? 2 : NAN;
}

/* A line is FID, IID, father, mother, sex and, if there is a sixth field, a phenotype. */
static ock_status read_fam(const char *path, ock_table *table, ock_error *error)
{
    static const char *const names[] = {"FID", "IID", "SEX", "PHENO1", "FOUNDER"};
    OCK_SCOPED(ock_lines, lines);
    OCK_SCOPED(ock_dictionary, families);
    OCK_SCOPED(ock_dictionary, individuals);
    OCK_TRY(ock_lines_open(path, &lines, error));
    for (size_t f = 0; f < OCK_COUNT(names); f++)
        ock_table_add_field(table, names[f], f < 2 ? OCK_TEXT : OCK_REAL, NULL);
    const ock_cell *words = lines.words;
    for (size_t width = 0; ock_lines_next(&lines);) {
        OCK_TRY(check_width(&lines, &width, error));
        ock_table_add_rows(table, 1);
        OCK_CHECK_MEMORY(table, error);
        double phenotype = NAN;
        const bool is_given = width == WORDS && ock_cell_number(words[5], '.', &phenotype);
        ock_field *fields = table->fields;
        const double values[] = {
            ock_shared_label(table, &fields[0], &families, words[0].text, words[0].length),
            ock_shared_label(table, &fields[1], &individuals, words[1].text, words[1].length),
            sex_of(words[4]), is_given && phenotype != -9 ? phenotype : NAN,
            ock_word_is(words[2], "0") && ock_word_is(words[3], "0")};
        for (size_t f = 0; f < OCK_COUNT(values); f++)
            fields[f].values[table->rows - 1] = values[f];
    }
    OCK_CHECK_MEMORY(table, error);
    return table->rows ? OCK_OK : OCK_FAIL(error, "%s is empty; copy or make it again", path);
}

/* Nearly every position is a few digits. */
static bool read_position(ock_cell word, double *position)
{
    enum { EXACT_DIGITS = 15 };
    int64_t whole = 0;
    size_t digits = 0;
    for (; digits < ock_min(word.length, EXACT_DIGITS) && word.text[digits] >= '0' &&
           word.text[digits] <= '9';
         digits++)
        whole = 10 * whole + (word.text[digits] - '0');
    *position = (double)whole;
    return digits == word.length ||
           (ock_cell_number(word, '.', position) && fabs(*position) < 0x1p53);
}

/* A line is the chromosome, the ID, a genetic distance that may be left out, the position and the
 * two alleles. */
static ock_status add_variant(const ock_lines *lines, size_t width, ock_variant_list *variants,
                              ock_error *error)
{
    const ock_cell *words = lines->words, place = words[width - 3];
    const ock_cell fields[] = {words[0], words[1], place, words[width - 2], words[width - 1]};
    double position = 0;
    if (!read_position(place, &position))
        return OCK_FAIL(error, "%s line %zu: the position \"%.*s\" is not a number; fix it",
                        lines->source.name, lines->number, (int)ock_min(place.length, 40),
                        place.text);
    /* There is room for lines of one-letter words. */
    const size_t most =
        (size_t)(lines->source.end - lines->source.begin) / (2 * (size_t)(WORDS - 1)) + 1;
    ock_variant_add_words(variants, fields, position, most);
    OCK_CHECK_MEMORY(&variants->table, error);
    return OCK_OK;
}

static ock_status read_bim(const char *path, ock_variant_list *variants, ock_error *error)
{
    OCK_SCOPED(ock_lines, lines);
    OCK_TRY(ock_lines_open(path, &lines, error));
    for (size_t width = 0; ock_lines_next(&lines);) {
        OCK_TRY(check_width(&lines, &width, error));
        OCK_TRY(add_variant(&lines, width, variants, error));
    }
    return variants->table.rows ? OCK_OK
                                : OCK_FAIL(error, "%s is empty; copy or make it again", path);
}

static ock_status map_calls(const char *path, genotypes *self, ock_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return OCK_FAIL(error, "cannot open %s: %s", path, strerror(errno));
    struct stat about;
    self->size = fstat(file, &about) == 0 ? (size_t)about.st_size : 0;
    uint8_t *mapping = mmap(NULL, self->size, PROT_READ, MAP_SHARED, file, 0);
    const int cause = errno;
    close(file);
    self->file = mapping == MAP_FAILED ? NULL : mapping;
    if (self->size < HEADER)
        return OCK_FAIL(error, "%s is truncated: it has only %zu bytes; copy or make it again",
                        path, self->size);
    if (!self->file)
        return OCK_FAIL(error, "cannot map %s into memory: %s", path, strerror(cause));
    if (self->file[0] != 0x6C || self->file[1] != 0x1B || self->file[2] > 1)
        return OCK_FAIL(error,
                        "%s is not a PLINK 1 .bed file: it lacks the magic bytes 6c 1b 01; make "
                        "one with plink2 --make-bed, or if it is a table, give it another ending",
                        path);
    if (self->file[2] == 0)
        return OCK_FAIL(
            error, "%s is in the old sample-major order; rewrite it with plink2 --make-bed", path);
    return OCK_OK;
}

static ock_status check_size(const char *path, const genotypes *self, ock_error *error)
{
    const size_t held = self->size - HEADER, variants = self->bank.count, stride = self->stride;
    if (held == variants * stride)
        return OCK_OK;
    const char *cause = held % stride == 0 ? "it is truncated, or its .bim file is another set's"
                        : held > 0 && held % variants == 0 ? "its .fam file is another set's"
                                                           : "it is truncated or mismatched";
    return OCK_FAIL(error,
                    "%s has %zu bytes, but the %zu variants of its .bim and the %zu samples of its "
                    ".fam need %zu: %s; copy or make all three again",
                    path, self->size, variants, self->bank.rows, HEADER + variants * stride, cause);
}

/* A .fam file that lost up to three lines may still fit the size. Then the padding holds calls. */
static bool padding_varies(const genotypes *self)
{
    const unsigned used = 2 * (self->bank.rows % 4);
    const size_t last = self->stride - 1;
    bool varies = false;
    for (size_t slot = 1; used && slot < ock_min(self->bank.count, 32); slot++)
        varies |= packed(&self->bank, slot)[last] >> used != packed(&self->bank, 0)[last] >> used;
    return varies;
}

static ock_status read_set(const char *path, genotypes *self, ock_frame *frame, ock_error *error)
{
    ock_arena *arena = &frame->table.arena;
    const int stem = (int)(strlen(path) - strlen("bed"));
    const char *bim = ock_arena_format(arena, "%.*sbim", stem, path);
    self->path = path;
    frame->source = ock_arena_format(arena, "%.*sfam", stem, path);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(map_calls(path, self, error));
    OCK_TRY(read_fam(frame->source, &frame->table, error));
    OCK_TRY(read_bim(bim, &self->variants, error));
    self->bank.rows = frame->table.rows;
    ock_variants_describe(&self->variants, &self->bank);
    self->stride = ock_ceil_div(self->bank.rows, 4);
    OCK_TRY(check_size(path, self, error));
    if (padding_varies(self))
        OCK_FRAME_NOTE(frame, "The .bed file seems to hold calls after its last sample; check "
                              "that no line was removed from the .fam file.");
    return OCK_OK;
}

ock_status ock_plink_read(const char *path, const ock_read_options *options, const ock_frame *pheno,
                          ock_frame *frame, ock_error *error)
{
    (void)options, (void)pheno;
    genotypes *self = calloc(1, sizeof *self);
    if (!self)
        return OCK_NO_MEMORY(error);
    self->bank = (ock_bank){.read = ock_read_calls,
                            .packed = packed,
                            .check = ock_check_nothing,
                            .fingerprint = fingerprint,
                            .close = close_genotypes};
    frame->bank = &self->bank;
    return read_set(path, self, frame, error);
}
