/* VCF and BCF files, through htslib. Each alternative allele is a column of its dosages (DS), or
 * else of its calls (GT). The file is read whole: calls take two bits and dosages four bytes. */
#include <errno.h>
#include <fcntl.h>
#include <htslib/bgzf.h>
#include <htslib/hfile.h>
#include <htslib/vcf.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "input/bank/fingerprint.h"
#include "input/bank/readers.h"
#include "input/bank/variants.h"

enum { EXPECTED_VARIANTS = 1 << 16 };

/* A dosage that was rounded may lie this far outside its range. */
static const double dosage_slack = 0.01;

typedef struct {
    const uint8_t *calls;
    const float *dosages; /* if they are not all whole numbers */
} column;

typedef struct {
    ock_bank bank;
    const char *path;
    ock_buffer columns;
    ock_variant_list variants;
    ock_arena arena;
} vcf_bank;

static const column *column_at(const ock_bank *bank, size_t slot)
{
    return (const column *)((const vcf_bank *)bank)->columns.data + slot;
}

static const uint8_t *packed(const ock_bank *bank, size_t slot)
{
    return column_at(bank, slot)->calls;
}

static void read_column(const ock_bank *bank, size_t slot, const size_t *rows, size_t start,
                        size_t count, double *out)
{
    const float *dosages = column_at(bank, slot)->dosages;
    if (!dosages)
        ock_read_calls(bank, slot, rows, start, count, out);
    for (size_t i = 0; dosages && i < count; i++)
        out[i] = dosages[rows ? rows[i] : start + i];
}

static uint64_t fingerprint(const ock_bank *bank, int threads)
{
    return ock_file_fingerprint(((const vcf_bank *)bank)->path, threads);
}

static void close_vcf(ock_bank *bank)
{
    vcf_bank *self = (vcf_bank *)bank;
    ock_buffer_free(&self->columns);
    ock_variant_list_free(&self->variants);
    ock_arena_free(&self->arena);
    free(self);
}

typedef struct {
    vcf_bank *bank;
    htsFile *file;
    bcf_hdr_t *header;
    bcf1_t *record;
    int32_t *calls; /* htslib grows these two */
    float *dosages;
    int call_room, dosage_room;
    size_t call_width, dosage_width; /* the record's values for each sample; 0 if it has none */
    double *values;                  /* of one column */
    size_t records, with_dosages, half_calls;
    double most_bytes;
} reader;

static void reader_free(reader *self)
{
    free(self->calls);
    free(self->dosages);
    if (self->record)
        bcf_destroy(self->record);
    if (self->header)
        bcf_hdr_destroy(self->header);
    if (self->file)
        hts_close(self->file);
}

/* By descriptor, since htslib would fetch a name that looks like an address. */
static ock_status open_file(const char *path, reader *self, ock_error *error)
{
    hts_set_log_level(HTS_LOG_OFF);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    hFILE *stream = descriptor < 0 ? NULL : hdopen(descriptor, "r");
    if (!stream)
        return OCK_FAIL(error, "cannot open %s: %s", path, strerror(errno));
    htsFormat format;
    if (hts_detect_format(stream, &format) < 0 || format.category != variant_data ||
        !(self->file = hts_hopen(stream, path, "r"))) {
        hclose_abruptly(stream);
        return OCK_FAIL(error, "%s is not a VCF or BCF file: it lacks the line ##fileformat=VCF",
                        path);
    }
    if (hts_check_EOF(self->file) == 0)
        return OCK_FAIL(error, "%s is truncated: it lacks its end marker; copy or make it again",
                        path);
    if (!(self->header = bcf_hdr_read(self->file)))
        return OCK_FAIL(error, "%s has a damaged header, or names a sample twice; make it again",
                        path);
    if (bcf_hdr_nsamples(self->header) == 0)
        return OCK_FAIL(error, "%s has no samples; name a file with genotypes", path);
    /* This changes nothing if the header declares DS. Undeclared, it would be read as text. */
    if (format.format == vcf &&
        (bcf_hdr_append(self->header, "##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"\">") <
             0 ||
         bcf_hdr_sync(self->header) < 0))
        return OCK_NO_MEMORY(error);
    return OCK_OK;
}

static ock_status refuse_record(const reader *self, const char *cause, ock_error *error)
{
    return OCK_FAIL(error, "%s, record %zu: %s", self->bank->path, self->records, cause);
}

static size_t ploidy_of(const reader *self, size_t row)
{
    const size_t first = row * self->call_width;
    size_t ploidy = 0;
    while (ploidy < self->call_width && self->calls[first + ploidy] != bcf_int32_vector_end)
        ploidy++;
    return ploidy;
}

/* A haploid call counts twice, as in a .bed file. */
static ock_status take_calls(reader *self, int allele, ock_error *error)
{
    for (size_t row = 0; row < self->bank->bank.rows; row++) {
        const size_t ploidy = ploidy_of(self, row);
        size_t copies = 0, missing = 0;
        for (size_t c = 0; c < ploidy; c++) {
            const int32_t call = self->calls[row * self->call_width + c];
            missing += call == bcf_int32_missing || bcf_gt_is_missing(call);
            copies += bcf_gt_allele(call) == allele;
            if (bcf_gt_allele(call) >= (int)self->record->n_allele)
                return refuse_record(self, "a call names an allele that is not listed; fix it",
                                     error);
        }
        if (ploidy > 2)
            return refuse_record(self, "a call has over two alleles; store such counts as a matrix",
                                 error);
        self->half_calls += allele == 1 && missing == 1 && ploidy == 2;
        self->values[row] = missing || !ploidy ? NAN : (double)(ploidy == 1 ? 2 * copies : copies);
    }
    return OCK_OK;
}

/* They replace the calls in `values`, which stay where a sample has no dosage. */
static ock_status take_dosages(reader *self, int allele, ock_error *error)
{
    if (self->dosage_width + 1 != self->record->n_allele && self->dosage_width != 1)
        return refuse_record(self, "DS must have a value for each alternative allele", error);
    for (size_t row = 0; row < self->bank->bank.rows; row++) {
        const float *own = self->dosages + row * self->dosage_width;
        if (self->dosage_width + 1 != self->record->n_allele && !isnan(own[0]))
            return refuse_record(self, "DS must have a value for each alternative allele", error);
        const double dosage = (size_t)allele <= self->dosage_width ? own[allele - 1] : NAN;
        const bool is_haploid = !isnan(self->values[row]) && ploidy_of(self, row) == 1;
        const double value = is_haploid ? 2 * dosage : dosage;
        if (value < -dosage_slack || value > 2 + dosage_slack)
            return refuse_record(self, "a dosage is not between 0 and the sample's ploidy; fix it",
                                 error);
        self->values[row] = isnan(value) ? self->values[row] : value;
    }
    return OCK_OK;
}

static ock_status store_column(reader *self, ock_error *error)
{
    vcf_bank *bank = self->bank;
    const size_t rows = bank->bank.rows;
    const double *values = self->values;
    bool are_calls = true;
    for (size_t row = 0; self->dosage_width && are_calls && row < rows; row++)
        are_calls = isnan(values[row]) || values[row] == floor(values[row]);
    const size_t size = are_calls ? ock_ceil_div(rows, 4) : rows * sizeof(float);
    if ((bank->bank.cache_bytes += (double)size) > self->most_bytes)
        return refuse_record(self,
                             "the genotypes outgrow the memory; plink2 --make-bed writes a file "
                             "that is mapped instead",
                             error);
    void *stored = ock_arena_alloc(&bank->arena, 1, size);
    OCK_CHECK_MEMORY(&bank->arena, error);
    if (are_calls)
        ock_pack_calls(rows, values, stored);
    for (size_t row = 0; !are_calls && row < rows; row++)
        ((float *)stored)[row] = (float)values[row];
    const column made = {are_calls ? stored : NULL, are_calls ? NULL : stored};
    OCK_PUT(&bank->columns, made);
    OCK_CHECK_MEMORY(&bank->columns, error);
    return OCK_OK;
}

static ock_status add_allele(reader *self, int allele, ock_error *error)
{
    const bcf1_t *record = self->record;
    OCK_TRY(take_calls(self, allele, error));
    if (self->dosage_width && allele < (int)record->n_allele)
        OCK_TRY(take_dosages(self, allele, error));
    OCK_TRY(store_column(self, error));
    const ock_variant variant = {.chromosome = bcf_seqname_safe(self->header, record),
                                 .id = record->d.id,
                                 .position = (double)(record->pos + 1),
                                 .allele = allele < (int)record->n_allele ? record->d.allele[allele]
                                                                          : ".",
                                 .other_allele = record->d.allele[0]};
    ock_variant_add(&self->bank->variants, &variant, EXPECTED_VARIANTS);
    OCK_CHECK_MEMORY(&self->bank->variants.table, error);
    return OCK_OK;
}

static ock_status add_record(reader *self, ock_error *error)
{
    enum { WRONG_TYPE = -2 };
    bcf1_t *record = self->record;
    const size_t rows = self->bank->bank.rows;
    if (record->errcode & ~(BCF_ERR_CTG_UNDEF | BCF_ERR_TAG_UNDEF) || record->n_sample != rows ||
        record->n_allele == 0 || bcf_unpack(record, BCF_UN_STR | BCF_UN_FMT) < 0)
        return refuse_record(self, "it is truncated or damaged; copy or make the file again",
                             error);
    const int calls = bcf_get_genotypes(self->header, record, &self->calls, &self->call_room);
    const int dosages =
        bcf_get_format_float(self->header, record, "DS", &self->dosages, &self->dosage_room);
    if (dosages == WRONG_TYPE)
        return refuse_record(self, "the header must declare DS with Type=Float; fix it", error);
    if (calls <= 0 && dosages <= 0)
        return refuse_record(self,
                             "it has neither DS nor GT; remove it, or convert the file with "
                             "plink2",
                             error);
    self->call_width = calls > 0 ? (size_t)calls / rows : 0;
    self->dosage_width = dosages > 0 ? (size_t)dosages / rows : 0;
    self->with_dosages += dosages > 0;
    for (int allele = 1; allele == 1 || allele < (int)record->n_allele; allele++)
        OCK_TRY(add_allele(self, allele, error));
    return OCK_OK;
}

static ock_status read_records(reader *self, ock_error *error)
{
    for (int outcome; (outcome = bcf_read(self->file, self->header, self->record)) != -1;) {
        self->records++;
        self->record->errcode |= outcome < 0 ? BCF_ERR_LIMITS : 0;
        OCK_TRY(add_record(self, error));
    }
    /* htslib gives -1 for some failures as well as for the end. */
    const bool is_compressed = hts_get_format(self->file)->compression != no_compression;
    self->records++;
    if (self->record->errcode & ~(BCF_ERR_CTG_UNDEF | BCF_ERR_TAG_UNDEF) ||
        (is_compressed && self->file->fp.bgzf->errcode) ||
        bcf_read(self->file, self->header, self->record) != -1)
        return refuse_record(self, "it is truncated or damaged; copy or make the file again",
                             error);
    self->records--;
    return self->records ? OCK_OK
                         : OCK_FAIL(error, "%s has no variants; make it again", self->bank->path);
}

/* Plain text has no end marker, and a cut within the last sample's field would pass unseen. */
static bool ends_within_a_line(const reader *self)
{
    const htsFormat *format = hts_get_format(self->file);
    return format->format == vcf && format->compression == no_compression &&
           hseek(self->file->fp.hfile, -1, SEEK_END) >= 0 && hgetc(self->file->fp.hfile) != '\n';
}

ock_status ock_vcf_read(const char *path, const ock_read_options *options, const ock_frame *pheno,
                        ock_frame *frame, ock_error *error)
{
    (void)pheno;
    OCK_SCOPED(reader, self);
    if (!(self.bank = calloc(1, sizeof *self.bank)))
        return OCK_NO_MEMORY(error);
    frame->bank = &self.bank->bank;
    *frame->bank = (ock_bank){.read = read_column,
                              .packed = packed,
                              .check = ock_check_nothing,
                              .fingerprint = fingerprint,
                              .close = close_vcf};
    self.bank->path = path;
    self.most_bytes =
        ock_memory_limit_of(1).bytes / (options->host_ranks > 1 ? options->host_ranks : 1);
    OCK_TRY(open_file(path, &self, error));
    const size_t rows = frame->bank->rows = (size_t)bcf_hdr_nsamples(self.header);
    for (size_t row = 0; row < rows; row++) {
        ock_table_add_rows(&frame->table, 1);
        ock_put_text(&frame->table, "IID", self.header->samples[row]);
    }
    self.values = OCK_NEW(&self.bank->arena, double, rows);
    if (!(self.record = bcf_init()) || !self.values || frame->table.failed)
        return OCK_NO_MEMORY(error);
    OCK_TRY(read_records(&self, error));
    ock_variants_describe(&self.bank->variants, frame->bank);
    if (ends_within_a_line(&self))
        OCK_FRAME_NOTE(frame, "The last line of %s has no end; check that it is not truncated.",
                       path);
    if (self.with_dosages > 0)
        OCK_FRAME_NOTE(frame, "Dosages (DS) are read for %zu of the %zu records of %s.",
                       self.with_dosages, self.records, path);
    if (self.half_calls > 0)
        OCK_FRAME_NOTE(frame, "Calls such as 0/. are missing: %zu in %s.", self.half_calls, path);
    return OCK_OK;
}
