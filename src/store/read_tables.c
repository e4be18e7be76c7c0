#include "store/read_tables.h"

#include <math.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/names.h"
#include "base/util.h"
#include "store/hash.h"
#include "table/spool.h"

/* Deflate, which h5repack may have applied, shrinks data by about this much at most. */
static const double most_compression = 1100;

/* A sweep's long tables. They are read a block at a time, so that memory does not grow with them.
 */
static const char *const long_tables[] = {"replicates", "estimates", "_tallies"};

typedef struct {
    const char *wanted;
    ock_result *result;
    double bytes_left;     /* a damaged length must not be believed */
    uint64_t skipped_hash; /* what the tables left empty would add to the checksum */
    ock_status status;
    ock_error *error;
} reading;

typedef struct {
    hid_t dataset;
    size_t text_width; /* H5T_VARIABLE, or that of padded text */
    bool has_marker;
    ock_buffer marker;     /* the text that stands for a missing one */
    ock_dictionary labels; /* in a long table, where each is kept once */
    uint64_t hash;
} column;

typedef struct {
    reading *file;
    ock_table *table;
    size_t rows;
    bool is_long;
    ock_buffer fields, columns; /* an ock_spool_field and a column for each field found */
    ock_arena names;
} table_reading;

static size_t column_count(const table_reading *t)
{
    return t->columns.size / sizeof(column);
}

static void column_free(column *c)
{
    ock_hid_release(&c->dataset);
    ock_buffer_free(&c->marker);
    ock_dictionary_free(&c->labels);
}

static void table_reading_free(table_reading *t)
{
    for (size_t f = 0; f < column_count(t); f++)
        column_free((column *)t->columns.data + f);
    ock_buffer_free(&t->columns);
    ock_buffer_free(&t->fields);
    ock_arena_free(&t->names);
}

static bool read_cells(const column *c, hid_t type, hsize_t first, hsize_t count, void *cells)
{
    OCK_HID stored = H5Dget_space(c->dataset);
    OCK_HID memory = H5Screate_simple(1, &count, NULL);
    return cells && H5Sselect_hyperslab(stored, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
           H5Dread(c->dataset, type, memory, stored, H5P_DEFAULT, cells) >= 0;
}

static double add_text(const table_reading *t, column *c, ock_field *field, const char *text,
                       size_t length)
{
    if (c->has_marker && length == c->marker.size &&
        memcmp(text, ock_buffer_text(&c->marker), length) == 0)
        return NAN;
    const size_t count = ock_field_label_count(field);
    const size_t label = t->is_long ? ock_dictionary_add(&c->labels, text, length) : count;
    t->table->failed |= c->labels.failed;
    return label < count ? (double)label : ock_field_add_label(t->table, field, text, length);
}

/* Into the start of the field's values. */
static bool read_rows(const table_reading *t, column *c, ock_field *field, size_t first,
                      size_t count)
{
    if (field->type != OCK_TEXT)
        return read_cells(c, H5T_NATIVE_DOUBLE, first, count, field->values);
    OCK_SCOPED(ock_arena, scratch);
    OCK_HID type = ock_text_type(c->text_width);
    const bool is_padded = c->text_width != H5T_VARIABLE;
    void *cells = ock_arena_alloc(&scratch, count, is_padded ? c->text_width : sizeof(char *));
    if (!read_cells(c, type, first, count, cells))
        return false;
    for (size_t row = 0; is_padded && row < count; row++) {
        const char *text = (const char *)cells + row * c->text_width;
        field->values[row] = add_text(t, c, field, text, strnlen(text, c->text_width));
    }
    for (size_t row = 0; !is_padded && row < count; row++) {
        char *text = ((char **)cells)[row];
        field->values[row] = add_text(t, c, field, text ? text : "", text ? strlen(text) : 0);
        H5free_memory(text);
    }
    return true;
}

static bool read_type(hid_t dataset, ock_type *type)
{
    OCK_SCOPED(ock_buffer, word);
    ock_get_text_attribute(dataset, "type", &word);
    const ock_names words = {OCK_COUNT(ock_type_words), ock_type_words};
    const size_t found = ock_names_find(words, ock_buffer_text(&word));
    *type = found == OCK_NONE ? OCK_REAL : (ock_type)found;
    return found != OCK_NONE;
}

/* The first column gives the table its length. */
static bool open_column(table_reading *t, hid_t group, const char *link, column *c, ock_type *type)
{
    c->dataset = H5Dopen2(group, link, H5P_DEFAULT);
    OCK_HID space = H5Dget_space(c->dataset);
    OCK_HID stored = H5Dget_type(c->dataset);
    if (H5Sget_simple_extent_ndims(space) != 1 || !read_type(c->dataset, type))
        return false;
    const size_t rows = (size_t)H5Sget_simple_extent_npoints(space);
    t->file->bytes_left -= (double)rows * (double)ock_max(H5Tget_size(stored), sizeof(double));
    if (t->rows == OCK_NONE) {
        const ock_names names = {OCK_COUNT(long_tables), long_tables};
        t->rows = rows;
        t->is_long = rows > OCK_PASS_ROWS && ock_names_find(names, t->table->name) != OCK_NONE;
    }
    if (*type == OCK_TEXT) {
        c->text_width = H5Tis_variable_str(stored) > 0 ? H5T_VARIABLE : H5Tget_size(stored);
        c->has_marker = ock_get_text_attribute(c->dataset, "missing", &c->marker);
    }
    return t->file->bytes_left >= 0 && rows == t->rows;
}

/* A long table's column is only opened. */
static herr_t read_field(hid_t group, const char *link, const H5L_info_t *info, void *context)
{
    table_reading *t = context;
    OCK_SCOPED(column, c);
    OCK_SCOPED(ock_buffer, name);
    ock_type type = OCK_REAL;
    c.dataset = H5I_INVALID_HID;
    if (info->type != H5L_TYPE_HARD || !open_column(t, group, link, &c, &type))
        return -1;
    ock_unescape_name(&name, link);
    if (!t->is_long) {
        t->table->rows = t->table->capacity = t->rows;
        ock_field *field = ock_table_add_field(t->table, ock_buffer_text(&name), type, NULL);
        return field && (t->rows == 0 || read_rows(t, &c, field, 0, t->rows)) ? 0 : -1;
    }
    const ock_spool_field field = {ock_arena_string(&t->names, ock_buffer_text(&name), name.size),
                                   type};
    OCK_PUT(&t->fields, field);
    OCK_PUT(&t->columns, c);
    if (!t->columns.failed)
        c = (column){.dataset = H5I_INVALID_HID};
    t->table->failed |= !field.name || t->fields.failed || t->columns.failed;
    return t->table->failed ? -1 : 0;
}

static void leave_empty(const table_reading *t)
{
    uint64_t sum = 0;
    for (size_t f = 0; f < column_count(t); f++)
        sum += ((const column *)t->columns.data)[f].hash;
    const char *name = t->table->name;
    t->file->skipped_hash += ock_hash_of_fields(name, sum) - ock_hash_of_fields(name, 0);
    ock_table empty = {0};
    empty.name = ock_arena_string(&empty.arena, name, strlen(name));
    empty.failed = !empty.name;
    ock_table_free(t->table);
    *t->table = empty;
}

/* A table that is not wanted only passes through the spool's block, to be hashed. */
static ock_status read_long_table(table_reading *t, bool *intact, ock_error *error)
{
    OCK_SCOPED(ock_spool, spool);
    const bool is_wanted = !t->file->wanted || strcmp(t->file->wanted, t->table->name) == 0;
    column *columns = (column *)t->columns.data;
    OCK_TRY(ock_spool_open(&spool, t->table, (const ock_spool_field *)t->fields.data,
                           column_count(t), is_wanted ? t->rows : OCK_PASS_ROWS, error));
    for (size_t first = 0; *intact && first < t->rows; first += OCK_PASS_ROWS) {
        spool.held = ock_min(OCK_PASS_ROWS, t->rows - first);
        for (size_t f = 0; *intact && f < column_count(t); f++) {
            ock_field *field = &t->table->fields[f];
            *intact = read_rows(t, &columns[f], field, first, spool.held);
            if (*intact && !is_wanted)
                columns[f].hash = ock_hash_rows(
                    first ? columns[f].hash : ock_hash_heading(t->table, f), field, 0, spool.held);
        }
        if (is_wanted)
            OCK_TRY(ock_spool_flush(&spool, error));
    }
    OCK_CHECK_MEMORY(t->table, error);
    if (*intact && is_wanted)
        return ock_spool_close(&spool, error);
    leave_empty(t);
    return OCK_OK;
}

static herr_t read_table(hid_t parent, const char *link, const H5L_info_t *info, void *context)
{
    reading *r = context;
    OCK_SCOPED(ock_buffer, name);
    ock_unescape_name(&name, link);
    if (info->type != H5L_TYPE_HARD || r->result->table_count == OCK_MAX_TABLES ||
        ock_result_find(r->result, ock_buffer_text(&name)))
        return -1;
    OCK_SCOPED(table_reading, t);
    t = (table_reading){r, ock_result_add(r->result, ock_buffer_text(&name)), .rows = OCK_NONE};
    OCK_HID group = H5Gopen2(parent, link, H5P_DEFAULT);
    bool intact = !t.table->failed &&
                  H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, read_field, &t) >= 0;
    if (intact && t.is_long)
        r->status = read_long_table(&t, &intact, r->error);
    return intact && r->status == OCK_OK ? 0 : -1;
}

static bool read_folder(hid_t file, const char *folder, reading *r)
{
    OCK_HID group = H5Gopen2(file, folder, H5P_DEFAULT);
    return H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, read_table, r) >= 0;
}

ock_status ock_read_tables(hid_t file, const char *wanted, ock_result *result, bool *intact,
                           ock_error *error)
{
    hsize_t size = 0;
    H5Fget_filesize(file, &size);
    reading r = {wanted, result, .bytes_left = most_compression * (double)size, .error = error};
    OCK_HID private = H5Gopen2(file, "private", H5P_DEFAULT);
    uint64_t checksum = 0;
    *intact = ock_get_text_attribute(private, "text", &result->text) &&
              ock_get_word_attribute(private, "checksum", &checksum) &&
              read_folder(file, "tables", &r) && read_folder(file, "private", &r) &&
              checksum == ock_hash_result(result, 1) + r.skipped_hash;
    return r.status;
}
