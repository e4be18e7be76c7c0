/* HDF5 does not recover from a failed write, so the space is reserved before it writes anything. */
#include "store/result_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "store/additions.h"
#include "store/columns.h"
#include "store/files.h"
#include "store/hash.h"
#include "store/layout.h"
#include "store/seal.h"

/* Generous bounds on the bytes of HDF5's own records. */
enum { FILE_OVERHEAD = 24 << 10, OBJECT_OVERHEAD = 2 << 10, PAGE = 4 << 10 };

typedef struct {
    const char *path;
    const char *annotated; /* NULL, or the file whose additions are carried over */
    const ock_result *result;
    ock_identity identity;
    uint64_t checksum;
    ock_encoding *encodings[OCK_MAX_TABLES];
    uint64_t room;     /* enough for the whole file */
    ock_buffer blocks; /* left to be written once HDF5 has closed the file */
    ock_buffer spans;  /* where they go */
    ock_arena arena;
} plan;

static void plan_free(plan *p)
{
    ock_buffer_free(&p->blocks);
    ock_buffer_free(&p->spans);
    ock_arena_free(&p->arena);
}

static bool goes_in_blocks(const ock_table *table, const ock_encoding *encoding)
{
    return table->rows >= OCK_BLOCK_ROWS && encoding->form != OCK_AS_VARIABLE;
}

static ock_status measure(plan *p, ock_error *error)
{
    const size_t text = p->result->job.size + p->result->text.size;
    p->room += FILE_OVERHEAD + 2 * ock_round_up(text, PAGE);
    for (size_t t = 0; t < p->result->table_count; t++) {
        const ock_table *table = &p->result->tables[t];
        p->encodings[t] = OCK_NEW(&p->arena, ock_encoding, table->field_count);
        OCK_CHECK_MEMORY(&p->arena, error);
        p->room += OBJECT_OVERHEAD;
        for (size_t f = 0; f < table->field_count; f++) {
            const ock_field *field = &table->fields[f];
            p->encodings[t][f] = ock_choose_encoding(field, table->rows);
            p->room += OBJECT_OVERHEAD + 8 * strlen(field->name) + p->encodings[t][f].bytes;
            p->room += p->encodings[t][f].bytes >= OCK_BLOCK_ROWS ? OCK_BLOCK_ROWS : 0;
        }
    }
    return OCK_OK;
}

static hid_t type_of(const ock_encoding *encoding)
{
    if (encoding->form == OCK_AS_PADDED || encoding->form == OCK_AS_VARIABLE)
        return ock_text_type(encoding->form == OCK_AS_PADDED ? encoding->width : H5T_VARIABLE);
    if (encoding->form == OCK_AS_DOUBLE)
        return H5Tcopy(H5T_NATIVE_DOUBLE);
    return H5Tcopy(encoding->form == OCK_AS_INT32 ? H5T_NATIVE_INT32 : H5T_NATIVE_INT8);
}

static hid_t utf8_links(void)
{
    const hid_t settings = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_char_encoding(settings, H5T_CSET_UTF8);
    return settings;
}

/* The group remembers the order of its members. */
static hid_t create_group(hid_t parent, const char *name)
{
    OCK_SCOPED(ock_buffer, link);
    ock_escape_name(&link, name);
    OCK_HID links = utf8_links();
    OCK_HID settings = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_link_creation_order(settings, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    return H5Gcreate2(parent, ock_buffer_text(&link), links, settings, H5P_DEFAULT);
}

static hid_t create_dataset(hid_t group, const char *name, hid_t type, hsize_t rows, bool early)
{
    OCK_SCOPED(ock_buffer, link);
    ock_escape_name(&link, name);
    OCK_HID links = utf8_links();
    OCK_HID space = H5Screate_simple(1, &rows, NULL);
    OCK_HID settings = H5Pcreate(H5P_DATASET_CREATE);
    if (early) {
        H5Pset_alloc_time(settings, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(settings, H5D_FILL_TIME_NEVER);
    }
    return H5Dcreate2(group, ock_buffer_text(&link), type, space, links, settings, H5P_DEFAULT);
}

static bool write_field(plan *p, hid_t group, size_t t, size_t f)
{
    const ock_table *table = &p->result->tables[t];
    const ock_field *field = &table->fields[f];
    const ock_encoding *encoding = &p->encodings[t][f];
    const bool later = goes_in_blocks(table, encoding);
    OCK_HID type = type_of(encoding);
    OCK_HID dataset = create_dataset(group, field->name, type, table->rows, later);
    if (!ock_set_text_attribute(dataset, "type", ock_type_words[field->type]) ||
        (encoding->has_marker && !ock_set_text_attribute(dataset, "missing", encoding->marker)))
        return false;
    if (later) {
        const haddr_t offset = H5Dget_offset(dataset);
        const ock_byte_range span = {offset, encoding->bytes};
        OCK_PUT(&p->spans, span);
        ock_plan_blocks(&p->blocks, p->result, t, f, encoding, offset);
        return offset != HADDR_UNDEF;
    }
    OCK_SCOPED(ock_arena, scratch);
    void *cells = ock_arena_alloc(&scratch, table->rows, encoding->width);
    if (cells)
        ock_encode_rows(field, encoding, 0, table->rows, cells);
    return cells && H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) >= 0;
}

static bool write_tables(plan *p, hid_t tables, hid_t private)
{
    bool written = true;
    for (size_t t = 0; written && t < p->result->table_count; t++) {
        const ock_table *table = &p->result->tables[t];
        OCK_HID group = create_group(table->name[0] == '_' ? private : tables, table->name);
        written = group >= 0;
        for (size_t f = 0; written && f < table->field_count; f++)
            written = write_field(p, group, t, f);
    }
    return written;
}

static bool write_contents(plan *p, hid_t file)
{
    OCK_HID tables = create_group(file, "tables");
    OCK_HID private = create_group(file, "private");
    if (!ock_set_integer_attribute(file, "format_version", OCK_FORMAT_VERSION) ||
        !ock_set_text_attribute(file, "ockham_version", OCK_VERSION) ||
        !ock_set_text_attribute(file, "job", ock_buffer_text(&p->result->job)) ||
        !ock_set_word_attribute(file, "inputs_hash", p->identity.inputs) ||
        !ock_set_integer_attribute(file, "complete", p->result->complete) ||
        !ock_set_word_attribute(private, "job_hash", p->identity.job))
        return false;
    if (!p->result->complete)
        return ock_set_word_attribute(private, "journal_offset", p->room);
    return ock_set_text_attribute(private, "text", ock_buffer_text(&p->result->text)) &&
           ock_set_word_attribute(private, "checksum", p->checksum) &&
           write_tables(p, tables, private);
}

static bool reserve(int descriptor, uint64_t bytes)
{
    const int cause = posix_fallocate(descriptor, 0, (off_t)bytes);
    errno = cause;
    return cause == 0 || cause == EOPNOTSUPP;
}

static ock_status write_file(plan *p, ock_error *error)
{
    OCK_TRY(measure(p, error));
    OCK_DESCRIPTOR plain = open(p->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (plain < 0 || !reserve(plain, FILE_OVERHEAD))
        return OCK_CANNOT_WRITE(error, p->path);
    OCK_LOCK_HDF5();
    OCK_HID access = ock_file_access();
    H5Pset_alignment(access, OCK_BLOCK_ROWS, OCK_BLOCK_ROWS);
    OCK_HID file = H5Fcreate(p->path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (file < 0 || !reserve(plain, p->room))
        return OCK_CANNOT_WRITE(error, p->path);
    hsize_t size = 0;
    const bool written = write_contents(p, file);
    if (written && p->annotated && !ock_copy_additions(p->annotated, file))
        return OCK_FAIL(error,
                        "cannot copy the attributes and objects that were added to %s; move them "
                        "to another file, and run the same command again",
                        p->annotated);
    if (!written || H5Fflush(file, H5F_SCOPE_LOCAL) < 0 || H5Fget_filesize(file, &size) < 0)
        return OCK_FAIL(error, "cannot write %s: HDF5 failed; check the disk", p->path);
    ock_hid_release(&file);
    if (ftruncate(plain, (off_t)(p->result->complete ? size : p->room)) != 0 ||
        !ock_seal_write(plain, &p->spans))
        return OCK_CANNOT_WRITE(error, p->path);
    return OCK_OK;
}

ock_status ock_store_write(const char *path, const ock_result *result, ock_identity identity,
                           const char *extended, ock_executor *executor, ock_error *error)
{
    OCK_SCOPED(plan, p);
    p = (plan){.path = path, .result = result, .identity = identity};
    if (executor->rank == 0) {
        OCK_TRY(ock_result_check_memory(result, error));
        p.room = extended ? ock_additions_room(extended) : 0;
        p.annotated = p.room > 0 ? extended : NULL;
        p.checksum = ock_hash_result(result, executor->threads);
        OCK_TRY(write_file(&p, error));
    }
    return ock_write_blocks(path, result, &p.blocks, executor, error);
}

ock_status ock_store_write_unfinished(const char *path, const ock_buffer *job,
                                      ock_identity identity, uint64_t *journal_offset,
                                      ock_error *error)
{
    const ock_result empty = {.job = *job};
    OCK_SCOPED(plan, p);
    p = (plan){.path = path, .result = &empty, .identity = identity};
    OCK_TRY(write_file(&p, error));
    *journal_offset = p.room;
    return OCK_OK;
}
