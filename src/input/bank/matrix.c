/* Finds a matrix in an HDF5 file, which way it lies, and the vectors that go with it. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "hdf5/lock.h"
#include "input/bank/bank.h"
#include "input/bank/blocks.h"
#include "input/bank/pheno.h"

enum { MOST_EXTENT = 50000000 };

static const char *const id_names[] = {"IID",     "id",        "ids",          "sample_ids",
                                       "samples", "sample_id", "sample_names", "rownames",
                                       "rows",    "row_names", "obs_names",    NULL};
static const char *const column_names[] = {"colnames", "column_names", "col_names",     "columns",
                                           "features", "variables",    "feature_names", "terms",
                                           "genes",    "var_names",    "names",         NULL};

typedef struct {
    const ock_read_options *options;
    ock_hdf5_file file;
    ock_frame pheno;
    const ock_array *matrix, *response, *ids, *names;
} contents;

static void contents_free(contents *self)
{
    ock_hdf5_file_free(&self->file);
    ock_frame_free(&self->pheno);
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

static ock_status choose_matrix(contents *self, ock_error *error)
{
    const ock_hdf5_file *file = &self->file;
    const char *wanted = self->options->matrix;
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
        return OCK_MISUSE(error, "%s has no matrix \"%s\"; it has %s", file->name, wanted,
                          ock_buffer_text(&list));
    return OCK_MISUSE(error, "%s holds several matrices (%s); name one with --matrix", file->name,
                      ock_buffer_text(&list));
}

/* One in the matrix's own group is preferred. */
static const ock_array *find_vector(const contents *self, const char *name)
{
    const ock_array *found = NULL, *const end = self->file.arrays + self->file.count;
    for (const ock_array *array = self->file.arrays; name && array != end; array++)
        if (array != self->matrix && ock_array_length(array) > 0 && answers_to(array, name) &&
            (!found || is_beside(array, self->matrix)))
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

static bool joins_on_ids(const contents *self)
{
    return self->ids && ock_find_any_case(&self->pheno.table, "IID");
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
    if (self->options->pheno && !joins_on_ids(self))
        return (witness){self->pheno.source, self->pheno.table.rows, false};
    if (self->ids)
        return (witness){self->ids->path, ock_array_length(self->ids), false};
    if (self->names)
        return (witness){self->names->path, ock_array_length(self->names), true};
    return (witness){0};
}

static ock_status orient(const contents *self, size_t *row_axis, ock_error *error)
{
    const char *file = self->file.name, *path = self->matrix->path;
    const size_t *extents = self->matrix->extents;
    if (ock_max(extents[0], extents[1]) > MOST_EXTENT)
        return OCK_FAIL(error, "%s: \"%s\" is %zu by %zu; the limit is %d each way", file, path,
                        extents[0], extents[1], MOST_EXTENT);
    const witness said = find_witness(self);
    const bool fits[2] = {said.length == extents[said.counts_columns],
                          said.length == extents[!said.counts_columns]};
    const ock_row_axis chosen = self->options->row_axis;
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
    if (!wanted || ock_find_any_case(&self->pheno.table, wanted))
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

static ock_status name_columns(contents *self, ock_frame *frame, ock_error *error)
{
    const size_t count = frame->bank->count;
    ock_arena *arena = &frame->table.arena;
    if (!self->names && count != frame->bank->rows)
        self->names = guess_names(self, count);
    if (self->names && ock_array_length(self->names) != count)
        return OCK_FAIL(error, "%s: \"%s\" has %zu names for %zu columns; write one for each",
                        self->file.name, self->names->path, ock_array_length(self->names), count);
    OCK_SCOPED(ock_table, given);
    given.rows = given.capacity = count;
    if (self->names)
        OCK_TRY(ock_array_read(&self->file, self->names, "names", &given, error));
    const char **names = OCK_NEW(arena, const char *, count);
    for (size_t j = 0; names && j < count; j++) {
        const char *name = given.fields ? ock_field_text(given.fields, j) : NULL;
        names[j] = name ? name : ock_arena_format(arena, "x%zu", j + 1);
    }
    ock_arena_adopt(arena, &given.arena);
    frame->bank->names = names;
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
    for (size_t row = 0; field->type != OCK_TEXT && row < table->rows; row++) {
        char text[32];
        const int length = snprintf(text, sizeof text, "%.17g", field->values[row]);
        field->values[row] = ock_field_add_label(table, field, text, (size_t)length);
    }
    field->type = OCK_TEXT;
}

static ock_status read_vectors(contents *self, ock_frame *frame, ock_error *error)
{
    ock_table *table = &frame->table;
    table->rows = table->capacity = frame->bank->rows;
    for (const ock_array *array = self->file.arrays; array != self->file.arrays + self->file.count;
         array++)
        if (array != self->matrix && array != self->names && ock_array_length(array) == table->rows)
            OCK_TRY(ock_array_read(&self->file, array, field_name(self, array), table, error));
    if (!self->options->pheno)
        return OCK_OK;
    const char *ids = joins_on_ids(self) ? field_name(self, self->ids) : NULL;
    if (ids && ock_array_length(self->ids) != table->rows)
        return OCK_FAIL(error, "%s: \"%s\" has %zu IDs for %zu rows; write one for each",
                        self->file.name, ids, ock_array_length(self->ids), table->rows);
    if (ids)
        spell_numbers(table, ock_table_find(table, ids));
    OCK_CHECK_MEMORY(table, error);
    OCK_TRY(ock_pheno_join(&self->pheno, ids, frame, error));
    return self->response ? OCK_OK : ock_pheno_recode(self->options, false, frame, error);
}

/* Only a regular file is looked into, since reading a pipe would use it up. */
bool ock_is_hdf5(const char *path)
{
    static const char signature[] = "\x89HDF\r\n\x1A\n";
    const char *ending = strrchr(path, '.');
    if (ending && (strcasecmp(ending, ".h5") == 0 || strcasecmp(ending, ".hdf5") == 0))
        return true;
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return false;
    char start[sizeof signature] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool is_hdf5 = read(file, start, strlen(signature)) > 0 && strcmp(start, signature) == 0;
    close(file);
    return is_hdf5;
}

ock_status ock_matrix_read(const char *path, const ock_read_options *options, ock_frame *frame,
                           ock_error *error)
{
    OCK_LOCK_HDF5();
    OCK_SCOPED(contents, self);
    self.options = options;
    frame->source = ock_arena_string(&frame->table.arena, path, strlen(path));
    OCK_CHECK_MEMORY(&frame->table.arena, error);
    OCK_TRY(ock_hdf5_file_open(path, &self.file, error));
    if (options->pheno)
        OCK_TRY(ock_pheno_read(options, &self.pheno, error));
    OCK_TRY(choose_matrix(&self, error));
    self.ids = find_labels(&self, id_names, false);
    self.names = find_labels(&self, column_names, true);
    OCK_TRY(find_response(&self, error));
    size_t row_axis = 0;
    OCK_TRY(orient(&self, &row_axis, error));
    OCK_TRY(ock_blocks_open(&self.file, self.matrix, row_axis, options, &frame->bank, error));
    OCK_TRY(name_columns(&self, frame, error));
    return read_vectors(&self, frame, error);
}
