/* Finds a matrix in an HDF5 file, which way it lies, and the vectors that go with it. */
#include <stdio.h>
#include <strings.h>

#include "base/util.h"
#include "input/bank/entries.h"
#include "input/bank/hdf5/blocks.h"
#include "input/bank/hdf5/sparse.h"
#include "input/bank/labels.h"
#include "input/bank/readers.h"
#include "input/bank/samples.h"

static const char *const id_names[] = {
    "IID",      "id",   "ids",       "sample_ids", "samples",  "sample_id", "sample_names",
    "rownames", "rows", "row_names", "obs_names",  "barcodes", NULL};
static const char *const column_names[] = {"colnames", "column_names", "col_names",     "columns",
                                           "features", "variables",    "feature_names", "terms",
                                           "genes",    "var_names",    "names",         NULL};

typedef struct {
    const ock_read_options *options;
    ock_hdf5_file file;
    const ock_frame *pheno;
    const ock_array *matrix, *response, *ids, *names;
    bool is_anndata;
} contents;

static void contents_free(contents *self)
{
    ock_hdf5_file_free(&self->file);
}

static const char *base_name(const ock_array *array)
{
    const char *slash = strrchr(array->path, '/');
    return slash ? slash + 1 : array->path;
}

static bool is_beside(const ock_array *array, const ock_array *other)
{
    const size_t length = (size_t)(base_name(array) - array->path);
    return base_name(other) == other->path + length && !strncmp(array->path, other->path, length);
}

static bool answers_to(const ock_array *array, const char *name)
{
    return strcasecmp(array->path, name + (*name == '/')) == 0 ||
           strcasecmp(base_name(array), name) == 0;
}

static bool starts_with(const ock_array *array, const char *group)
{
    return strncmp(array->path, group, strlen(group)) == 0;
}

/* The names of the rows of one of anndata's data frames, such as "obs/"; NULL if there are none. */
static const ock_array *find_index(const ock_hdf5_file *file, const char *group)
{
    for (const ock_array *array = file->arrays; array != file->arrays + file->count; array++)
        if (array->is_index && starts_with(array, group) &&
            base_name(array) == array->path + strlen(group))
            return array;
    return NULL;
}

static ock_status choose_matrix(contents *self, ock_error *error)
{
    const ock_hdf5_file *file = &self->file;
    const char *wanted = self->options->matrix;
    wanted = !wanted && find_index(file, "obs/") ? "X" : wanted;
    OCK_SCOPED(ock_buffer, list);
    size_t count = 0;
    for (const ock_array *array = file->arrays; array != file->arrays + file->count; array++) {
        const bool is_matrix = !array->is_text && ock_array_length(array) == 0;
        if (is_matrix && list.size < 400)
            ock_buffer_print(&list, "%s%s", list.size ? ", " : "", array->path);
        if (wanted && !array->is_text && strcmp(array->path, wanted + (*wanted == '/')) == 0) {
            self->matrix = array;
            return OCK_OK;
        }
        if (is_matrix && (!wanted || answers_to(array, wanted))) {
            self->matrix = array;
            count++;
        }
    }
    if (list.size == 0)
        return OCK_FAIL(error, "%s holds no numeric matrix; store the predictors as one",
                        file->name);
    if (count == 1)
        return OCK_OK;
    if (count == 0)
        return OCK_MISUSE(error, "%s has no matrix \"%s\"; with --matrix, name one of %s",
                          file->name, wanted, ock_buffer_text(&list));
    return OCK_MISUSE(error, "%s holds several matrices (%s); name one with --matrix", file->name,
                      ock_buffer_text(&list));
}

/* A vector of anndata's that is outside "obs" is not about the rows, whatever its length. */
static bool may_describe_rows(const contents *self, const ock_array *array)
{
    return array != self->matrix && (!self->is_anndata || starts_with(array, "obs/"));
}

/* One in the matrix's own group is preferred. */
static const ock_array *find_vector(const contents *self, const char *name)
{
    const ock_array *found = NULL, *const end = self->file.arrays + self->file.count;
    for (const ock_array *array = self->file.arrays; name && array != end; array++)
        if (may_describe_rows(self, array) && ock_array_length(array) > 0 &&
            answers_to(array, name) && (!found || is_beside(array, self->matrix)))
            found = array;
    return found;
}

static const ock_array *find_labels(const contents *self, const char *const *names, bool only_text)
{
    for (; *names; names++) {
        const ock_array *found = find_vector(self, *names);
        if (found && (found->is_text || !only_text))
            return found;
    }
    return NULL;
}

/* In anndata, "obs" describes the first dimension, and "var" the second of X and its layers. */
static void find_ids_and_names(contents *self)
{
    const ock_array *matrix = self->matrix;
    self->ids = find_index(&self->file, "obs/");
    self->is_anndata = self->ids;
    if (!self->is_anndata) {
        self->ids = find_labels(self, id_names, false);
        self->names = find_labels(self, column_names, true);
    } else if (strcmp(matrix->path, "raw/X") == 0) {
        self->names = find_index(&self->file, "raw/var/");
    } else if (strcmp(matrix->path, "X") == 0 || starts_with(matrix, "layers/")) {
        self->names = find_index(&self->file, "var/");
    }
    /* 10x Genomics has the cells' IDs in "barcodes", and the genes' in "features/id". */
    const ock_array *genes = find_vector(self, "matrix/features/id");
    if (genes) {
        self->ids = find_vector(self, "barcodes");
        self->names = genes;
    }
}

/* Whether --pheno may be in the matrix's order, and so tell how many rows there are. */
static bool pheno_counts_rows(const contents *self)
{
    const size_t rows = self->pheno->table.rows, *extents = self->matrix->extents;
    return rows > 0 && (!self->ids || (!ock_ids_of(self->pheno).individual && !self->is_anndata &&
                                       (rows == extents[0] || rows == extents[1])));
}

/* What says how many rows or columns there are; the length is 0 if nothing does. */
typedef struct {
    const char *name;
    size_t length;
    bool counts_columns;
} witness;

static witness find_witness(const contents *self)
{
    if (self->response)
        return (witness){self->response->path, ock_array_length(self->response), false};
    if (pheno_counts_rows(self))
        return (witness){self->pheno->source, self->pheno->table.rows, false};
    if (self->ids)
        return (witness){self->ids->path, ock_array_length(self->ids), false};
    if (self->names)
        return (witness){self->names->path, ock_array_length(self->names), true};
    return (witness){"the data", self->options->expected_rows, false};
}

static ock_status orient(const contents *self, size_t *row_axis, ock_error *error)
{
    const char *file = self->file.name, *path = self->matrix->path;
    const size_t *extents = self->matrix->extents;
    if (ock_max(extents[0], extents[1]) > OCK_MOST_EXTENT)
        return OCK_FAIL(error, "%s: \"%s\" is %zu by %zu; the limit is %d each way", file, path,
                        extents[0], extents[1], OCK_MOST_EXTENT);
    const witness said = find_witness(self);
    const bool fits[2] = {said.length == extents[said.counts_columns],
                          said.length == extents[!said.counts_columns]};
    const ock_row_axis asked = self->options->row_axis;
    const ock_row_axis chosen = asked == OCK_ROWS_AUTO && self->is_anndata ? OCK_ROWS_FIRST : asked;
    *row_axis = chosen == OCK_ROWS_AUTO ? fits[1] : chosen == OCK_ROWS_LAST;
    if (said.length > 0 && !fits[*row_axis])
        return OCK_FAIL(error,
                        "%s: the matrix \"%s\" is %zu by %zu, which does not match the %zu values "
                        "of \"%s\"; there must be one for each %s",
                        file, path, extents[0], extents[1], said.length, said.name,
                        said.counts_columns ? "column" : "row");
    if (chosen == OCK_ROWS_AUTO && fits[0] == fits[1])
        return OCK_MISUSE(error,
                          "%s: the orientation of \"%s\" is ambiguous, since %s; pass --row-axis "
                          "first for a matrix[row, column] from h5py, or last for one from R",
                          file, path,
                          fits[0] ? "it is square" : "no response or names tell its length");
    return OCK_OK;
}

/* A misspelt response would otherwise show up as an ambiguous orientation. */
static ock_status find_response(contents *self, ock_error *error)
{
    const char *wanted = self->options->roles ? self->options->roles->response : NULL;
    if (!wanted || ock_find_any_case(&self->pheno->table, wanted))
        return OCK_OK;
    self->response = find_vector(self, wanted);
    if (self->response || find_witness(self).length > 0 || self->options->row_axis != OCK_ROWS_AUTO)
        return OCK_OK;
    ock_hint hint = {.wanted = wanted};
    for (size_t a = 0; a < self->file.count; a++)
        ock_hint_offer(&hint, self->file.arrays[a].path);
    return OCK_MISUSE(error, "%s has no vector \"%s\"; add it, or pass --pheno%s", self->file.name,
                      wanted, ock_suggest_quoted(&hint));
}

/* Failing a known name, the only text vector that has the right length. */
static const ock_array *guess_names(const contents *self, size_t columns)
{
    const ock_array *found = NULL;
    size_t count = 0;
    for (const ock_array *array = self->file.arrays; array != self->file.arrays + self->file.count;
         array++)
        if (array->is_text && array != self->ids && array != self->response &&
            ock_array_length(array) == columns) {
            found = array;
            count++;
        }
    return count == 1 ? found : NULL;
}

/* Leaves *names NULL if the file has none. */
static ock_status read_names(contents *self, size_t count, ock_frame *frame,
                             const char *const **names, ock_error *error)
{
    ock_arena *arena = &frame->table.arena;
    if (!self->names && !self->is_anndata && count != frame->table.rows)
        self->names = guess_names(self, count);
    if (!self->names)
        return OCK_OK;
    if (ock_array_length(self->names) != count)
        return OCK_FAIL(error, "%s: \"%s\" has %zu names for %zu columns; write one for each",
                        self->file.name, self->names->path, ock_array_length(self->names), count);
    OCK_SCOPED(ock_table, given);
    given.rows = given.capacity = count;
    OCK_TRY(ock_array_read(&self->file, self->names, "names", &given, error));
    const char **texts = OCK_NEW(arena, const char *, count);
    for (size_t j = 0; texts && given.fields->type == OCK_TEXT && j < count; j++)
        texts[j] = ock_field_text(given.fields, j);
    ock_arena_adopt(arena, &given.arena);
    *names = texts;
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static const char *field_name(const contents *self, const ock_array *array)
{
    if (array == self->response)
        return self->options->roles->response;
    return find_vector(self, base_name(array)) == array ? base_name(array) : array->path;
}

static void spell_numbers(ock_table *table, ock_field *field)
{
    OCK_SCOPED(ock_dictionary, seen);
    for (size_t row = 0; field->type != OCK_TEXT && row < table->rows; row++) {
        char text[32];
        const int length = snprintf(text, sizeof text, "%.17g", field->values[row]);
        field->values[row] = ock_shared_label(table, field, &seen, text, (size_t)length);
    }
    field->type = OCK_TEXT;
}

/* Gives a field a second name, unless another has it. NULL if it was not added. */
static ock_field *add_alias(ock_table *table, size_t original, const char *name)
{
    const ock_field from = table->fields[original];
    double *values = ock_table_find(table, name)
                         ? NULL
                         : ock_arena_copy(&table->arena, from.values, table->rows, sizeof(double));
    ock_field *field = values ? ock_table_add_field(table, name, from.type, values) : NULL;
    if (field)
        ock_buffer_put(&field->labels, from.labels.data, from.labels.size);
    table->failed |= table->arena.failed || (field && field->labels.failed);
    return field;
}

static bool describes_rows(const contents *self, const ock_array *array, size_t rows)
{
    return may_describe_rows(self, array) && array != self->names &&
           ock_array_length(array) == rows;
}

/* Each vector answers to its name and to its path, a categorical to that of its codes too, and
 * the IDs to IID. */
static ock_status read_vectors(contents *self, ock_table *table, ock_error *error)
{
    const ock_array *const first = self->file.arrays, *const end = first + self->file.count;
    for (const ock_array *array = first; array != end; array++)
        if (describes_rows(self, array, table->rows))
            OCK_TRY(ock_array_read(&self->file, array, field_name(self, array), table, error));
    size_t field = 0;
    for (const ock_array *array = first; array != end && !table->failed; array++) {
        if (!describes_rows(self, array, table->rows))
            continue;
        if (array == self->ids && !ock_find_any_case(table, "IID"))
            add_alias(table, field, "IID");
        const char *codes =
            array->is_categorical ? ock_arena_format(&table->arena, "%s/codes", array->path) : NULL;
        if (codes)
            add_alias(table, field, codes);
        add_alias(table, field++, array->path);
    }
    ock_field *ids = ock_find_any_case(table, "IID");
    if (ids)
        spell_numbers(table, ids);
    OCK_CHECK_MEMORY(table, error);
    if (!ids && self->ids && ock_ids_of(self->pheno).individual)
        return OCK_FAIL(error, "%s: \"%s\" has %zu IDs for %zu rows; write one for each",
                        self->file.name, self->ids->path, ock_array_length(self->ids), table->rows);
    return OCK_OK;
}

ock_status ock_matrix_read(const char *path, const ock_read_options *options,
                           const ock_frame *pheno, ock_frame *frame, ock_error *error)
{
    OCK_SCOPED(contents, self);
    self.options = options;
    self.pheno = pheno;
    OCK_TRY(ock_hdf5_file_open(path, &self.file, error));
    OCK_TRY(choose_matrix(&self, error));
    find_ids_and_names(&self);
    OCK_TRY(find_response(&self, error));
    size_t row_axis = 0;
    OCK_TRY(orient(&self, &row_axis, error));
    const ock_array *matrix = self.matrix;
    const size_t rows = matrix->extents[row_axis], columns = matrix->extents[1 - row_axis];
    frame->table.rows = frame->table.capacity = rows;
    const char *const *names = NULL;
    OCK_TRY(read_names(&self, columns, frame, &names, error));
    OCK_TRY(read_vectors(&self, &frame->table, error));
    OCK_FRAME_NOTE(frame, "The matrix is \"%s\" in %s: %zu rows and %zu columns.", matrix->path,
                   path, rows, columns);
    OCK_TRY(matrix->is_sparse
                ? ock_hdf5_sparse_read(&self.file, matrix, row_axis, &frame->bank, error)
                : ock_blocks_open(&self.file, matrix, row_axis, options, &frame->bank, error));
    frame->bank->names = names;
    return OCK_OK;
}
