/* Reads each file, puts them side by side, joins --pheno and --covar, and applies the filters. */
#include "input/bank/bank.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dictionary.h"
#include "base/paths.h"
#include "base/util.h"
#include "input/bank/filters.h"
#include "input/bank/joined.h"
#include "input/bank/lines.h"
#include "input/bank/pheno.h"
#include "input/bank/readers.h"
#include "input/bank/samples.h"

static bool ends_with(const char *path, const char *ending)
{
    const size_t length = strlen(path), tail = strlen(ending);
    return length > tail && strcasecmp(path + length - tail, ending) == 0;
}

/* The signature is at byte 0, 512, 1024, 2048..., after whatever the writer put first, as MATLAB
 * does. Only a regular file is looked into, since reading a pipe would use it up. */
static bool has_hdf5_signature(const char *path)
{
    static const char signature[] = "\x89HDF\r\n\x1A\n";
    enum { FIRST_OFFSET = 512 };
    struct stat about;
    const int file =
        stat(path, &about) == 0 && S_ISREG(about.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    char found[sizeof signature] = "";
    for (off_t at = 0; pread(file, found, strlen(signature), at) > 0;) {
        if (strcmp(found, signature) == 0)
            break;
        at = at ? 2 * at : FIRST_OFFSET;
    }
    close(file);
    return strcmp(found, signature) == 0;
}

static ock_bank_reader *reader_of(const char *path)
{
    static const struct {
        const char *ending;
        ock_bank_reader *reader;
    } kinds[] = {{".bed", ock_plink_read},     {".vcf", ock_vcf_read},   {".vcf.gz", ock_vcf_read},
                 {".vcf.bgz", ock_vcf_read},   {".bcf", ock_vcf_read},   {".mtx", ock_market_read},
                 {".mtx.gz", ock_market_read}, {".h5", ock_matrix_read}, {".hdf5", ock_matrix_read},
                 {".h5ad", ock_matrix_read}};
    for (size_t k = 0; k < OCK_COUNT(kinds); k++)
        if (ends_with(path, kinds[k].ending))
            return kinds[k].reader;
    return has_hdf5_signature(path) ? ock_matrix_read : NULL;
}

/* Files that would be misread as tables. In `advice`, each @ stands for the path less its ending.
 */
static const struct {
    const char *ending, *advice;
} unread[] = {
    {".pgen", "convert it with: plink2 --pfile @ --make-bed --out @, or to keep dosages, with "
              "--export bcf vcf-dosage=DS-force in place of --make-bed"},
    {".bgen", "convert it with: plink2 --bgen @.bgen ref-first --sample @.sample --export bcf "
              "vcf-dosage=DS-force --out @, or with --make-bed for calls (write ref-last if the "
              "file's second allele is the reference)"},
    {".ped", "convert it with: plink2 --pedmap @ --make-bed --out @"},
    {".bim", "name the .bed file, @.bed"},
    {".fam", "name the .bed file, @.bed"},
    {".pvar", "convert its set with: plink2 --pfile @ --make-bed --out @"},
    {".bed.gz", "unzip it, so that the .bed file can be mapped into memory"},
    {".mat", "in MATLAB, write it with save -v7.3, which is HDF5"},
};

static size_t find_unread(const char *path)
{
    for (size_t u = 0; u < OCK_COUNT(unread); u++)
        if (ends_with(path, unread[u].ending))
            return u;
    return OCK_NONE;
}

/* A .mat file of text, as FSL and others write, is a table. */
static bool is_old_matlab(const char *path)
{
    char start[sizeof "MATLAB"] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    const bool is_matlab = pread(file, start, sizeof start - 1, 0) > 0 && !strcmp(start, "MATLAB");
    close(file);
    return is_matlab;
}

/* PLINK names a set without the endings. */
static bool is_stem_of_set(const char *path)
{
    OCK_SCOPED(ock_arena, scratch);
    const char *bed = ock_arena_format(&scratch, "%s.bed", path);
    return bed && strcmp(path, "-") != 0 && access(path, F_OK) != 0 && access(bed, F_OK) == 0;
}

bool ock_is_bank(const char *path)
{
    return strchr(path, OCK_PATH_SEPARATOR) || reader_of(path) || is_stem_of_set(path) ||
           (ends_with(path, ".mat") ? is_old_matlab(path) : find_unread(path) != OCK_NONE);
}

static ock_status refuse_file(const char *path, ock_error *error)
{
    const size_t u = find_unread(path);
    if (is_stem_of_set(path))
        return OCK_FAIL(error, "there is no file %s; name the .bed file, %s.bed", path, path);
    if (u == OCK_NONE)
        return OCK_MISUSE(error,
                          "%s is a table, and only genotypes and matrices can be several files; "
                          "give it as --pheno or --covar",
                          path);
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_buffer, advice);
    const char *stem = ock_arena_string(&scratch, path, strlen(path) - strlen(unread[u].ending));
    OCK_CHECK_MEMORY(&scratch, error);
    for (const char *c = unread[u].advice; *c; c++)
        if (*c == '@')
            ock_put_shell_word(&advice, stem);
        else
            ock_buffer_put(&advice, c, 1);
    return OCK_FAIL(error, "%s is not read as it is; %s", path, ock_buffer_text(&advice));
}

void ock_list_files(const char *path, ock_arena *arena, ock_buffer *files)
{
    const ock_names paths = ock_split_paths(path, arena);
    for (size_t i = 0; i < paths.count && !arena->failed; i++) {
        const char *own = paths.items[i];
        const int stem = (int)(strlen(own) - strlen("bed"));
        OCK_PUT(files, own);
        if (!ends_with(own, ".bed"))
            continue;
        const char *others[] = {ock_arena_format(arena, "%.*sbim", stem, own),
                                ock_arena_format(arena, "%.*sfam", stem, own)};
        OCK_PUT(files, others);
    }
}

/* The first word of each line of --column-names, or NULL where there is none. */
static ock_status read_names(const char *path, size_t count, const char **names, ock_arena *arena,
                             ock_error *error)
{
    OCK_SCOPED(ock_lines, lines);
    OCK_TRY(ock_lines_open(path, &lines, error));
    size_t given = 0;
    for (; ock_lines_next(&lines); given++) {
        const char *name = lines.words[0].text;
        if (given < count)
            names[given] = ock_arena_string(arena, name, strcspn(name, "\t\r\n"));
    }
    return given == count ? OCK_OK
                          : OCK_FAIL(error,
                                     "%s has %zu names for %zu columns; write one on each line, "
                                     "with no header",
                                     path, given, count);
}

/* Repeats of NAME become NAME-1, NAME-2..., as with anndata's var_names_make_unique(). */
static ock_status rename_repeats(const char **names, ock_frame *frame, ock_error *error)
{
    const size_t count = frame->bank->count;
    ock_arena *arena = &frame->table.arena;
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_dictionary, taken);
    size_t *uses = OCK_NEW(&scratch, size_t, count); /* by number in `taken` */
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t j = 0; j < count; j++)
        ock_dictionary_add(&taken, names[j], strlen(names[j]));
    const size_t repeats = count - taken.count;
    const char *example = NULL;
    for (size_t j = 0; repeats > 0 && j < count; j++) {
        const char *given = names[j];
        size_t *used = &uses[ock_dictionary_add(&taken, given, strlen(given))];
        for (const size_t known = taken.count; (*used)++ > 0 && !taken.failed;) {
            example = names[j] = ock_arena_format(arena, "%s-%zu", given, *used - 1);
            OCK_CHECK_MEMORY(arena, error);
            if (ock_dictionary_add(&taken, example, strlen(example)) == known)
                break;
        }
    }
    OCK_CHECK_MEMORY(&taken, error);
    if (example)
        OCK_FRAME_NOTE(frame, "Columns that repeat a name are numbered, as in \"%s\": %zu of %zu.",
                       example, repeats, count);
    return OCK_OK;
}

static ock_status name_columns(const ock_read_options *options, ock_frame *frame, ock_error *error)
{
    ock_bank *bank = frame->bank;
    ock_arena *arena = &frame->table.arena;
    const char **names = OCK_NEW(arena, const char *, bank->count);
    OCK_CHECK_MEMORY(arena, error);
    if (options->column_names)
        OCK_TRY(read_names(options->column_names, bank->count, names, arena, error));
    for (size_t j = 0; j < bank->count; j++) {
        names[j] = names[j] || !bank->names ? names[j] : bank->names[j];
        names[j] = names[j] ? names[j] : ock_arena_format(arena, "x%zu", j + 1);
    }
    const bool are_given = options->column_names || bank->names;
    bank->names = names;
    OCK_CHECK_MEMORY(arena, error);
    return are_given ? rename_repeats(names, frame, error) : OCK_OK;
}

static ock_status read_file(const char *path, const ock_read_options *options,
                            const ock_frame *pheno, ock_frame *frame, ock_error *error)
{
    frame->source = ock_arena_string(&frame->table.arena, path, strlen(path));
    OCK_CHECK_MEMORY(&frame->table.arena, error);
    return reader_of(path)(frame->source, options, pheno, frame, error);
}

static ock_status read_files(ock_names paths, const ock_read_options *options,
                             const ock_frame *pheno, ock_frame *frame, ock_error *error)
{
    if (paths.count == 1)
        return read_file(paths.items[0], options, pheno, frame, error);
    ock_frame *parts = NULL;
    OCK_TRY(ock_joined_start(paths.count, frame, &parts, error));
    ock_read_options shared = *options; /* the files share the memory for their caches */
    shared.host_ranks = (options->host_ranks > 1 ? options->host_ranks : 1) * (int)paths.count;
    for (size_t i = 0; i < paths.count; i++)
        OCK_TRY(read_file(paths.items[i], &shared, pheno, &parts[i], error));
    return ock_joined_finish(frame, error);
}

static ock_status check_paths(ock_names paths, const ock_read_options *options, bool *are_genotypes,
                              ock_error *error)
{
    for (size_t i = paths.count; i-- > 0;) {
        const char *path = paths.items[i];
        ock_bank_reader *reader = reader_of(path);
        const bool is_genotypes = reader == ock_plink_read || reader == ock_vcf_read;
        if (!reader)
            return refuse_file(path, error);
        if (ock_names_find(paths, path) != i)
            return OCK_MISUSE(error, "%s is given twice; keep one", path);
        if (i + 1 < paths.count && is_genotypes != *are_genotypes)
            return OCK_MISUSE(error, "%s and %s cannot go side by side: only one holds genotypes",
                              path, paths.items[i + 1]);
        *are_genotypes = is_genotypes;
    }
    if (*are_genotypes && options->column_names)
        return OCK_MISUSE(error, "--column-names goes with a matrix; variants have their own IDs");
    if (!*are_genotypes && ock_filters_variants(&options->filters))
        return OCK_MISUSE(error, "the variant filters go with genotypes; choose the columns of a "
                                 "matrix with --use or --drop");
    return OCK_OK;
}

ock_status ock_bank_read(const char *path, const ock_read_options *options, ock_frame *frame,
                         ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_frame, pheno);
    OCK_SCOPED(ock_frame, covar);
    const ock_names paths = ock_split_paths(path, &scratch);
    OCK_CHECK_MEMORY(&scratch, error);
    bool are_genotypes = false;
    OCK_TRY(check_paths(paths, options, &are_genotypes, error));
    if (options->pheno || options->given_pheno)
        OCK_TRY(ock_pheno_read(options->pheno, options->given_pheno, "--pheno", options, &pheno,
                               error));
    if (options->covar || options->given_covar)
        OCK_TRY(ock_pheno_read(options->covar, options->given_covar, "--covar", options, &covar,
                               error));
    OCK_TRY(read_files(paths, options, &pheno, frame, error));
    if (options->filters.samples)
        OCK_TRY(ock_choose_samples(options->filters.samples, frame, error));
    const double *sex = ock_sex_of(frame);
    OCK_TRY(ock_pheno_attach(options, &pheno, &covar, frame, error));
    if (!are_genotypes)
        return name_columns(options, frame, error);
    return ock_filter_variants(options, sex ? sex : ock_sex_of(frame), frame, error);
}
