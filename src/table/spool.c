#include "table/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"

const char *ock_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

/* Fields that lie a power of two apart would compete for one set of the cache. */
enum { STRIDE_PADDING = 8 };

/* Each field starts at a whole block, and so on a page of its own. */
static size_t field_rows(const ock_spool *spool)
{
    return ock_round_up(spool->rows == OCK_NONE ? spool->first + spool->held : spool->rows,
                        spool->block_rows);
}

static size_t file_bytes(const ock_spool *spool)
{
    return field_rows(spool) * spool->table->field_count * sizeof(double);
}

static ock_status cannot_keep(const ock_spool *spool, ock_error *error)
{
    return OCK_FAIL(error,
                    "cannot keep the table %s (%zu MB) in %s: %s; set TMPDIR to a folder with room",
                    spool->table->name, ock_ceil_div(file_bytes(spool), 1 << 20),
                    ock_temporary_folder(), strerror(errno));
}

static ock_status open_file(ock_spool *spool, ock_error *error)
{
    char *path = ock_arena_format(&spool->table->arena, "%s/ockham-XXXXXX", ock_temporary_folder());
    OCK_CHECK_MEMORY(&spool->table->arena, error);
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return cannot_keep(spool, error);
    unlink(path);
    spool->file = fdopen(descriptor, "w+");
    if (!spool->file) {
        close(descriptor);
        return OCK_NO_MEMORY(error);
    }
    errno = posix_fallocate(descriptor, 0, (off_t)file_bytes(spool));
    return errno == 0 || errno == EOPNOTSUPP ? OCK_OK : cannot_keep(spool, error);
}

ock_status ock_spool_open(ock_spool *spool, ock_table *table, const ock_spool_field *fields,
                          size_t count, size_t rows, ock_error *error)
{
    *spool = (ock_spool){.table = table, .rows = rows, .block_rows = ock_min(rows, OCK_PASS_ROWS)};
    spool->stride = spool->block_rows + STRIDE_PADDING;
    spool->block = OCK_NEW(&table->arena, double, spool->stride *count);
    OCK_CHECK_MEMORY(&table->arena, error);
    for (size_t f = 0; f < count; f++)
        ock_table_add_field(table, fields[f].name, fields[f].type,
                            spool->block + f * spool->stride);
    OCK_CHECK_MEMORY(table, error);
    return rows > spool->block_rows && rows != OCK_NONE ? open_file(spool, error) : OCK_OK;
}

/* Writing, rather than storing into a mapping, makes a full disk an error and not a signal. */
ock_status ock_spool_flush(ock_spool *spool, ock_error *error)
{
    if (!spool->file)
        OCK_TRY(open_file(spool, error));
    for (size_t f = 0; f < spool->table->field_count; f++) {
        const off_t offset = (off_t)((f * field_rows(spool) + spool->first) * sizeof(double));
        const double *values = spool->block + f * spool->stride;
        if (fseeko(spool->file, offset, SEEK_SET) != 0 ||
            fwrite(values, sizeof(double), spool->held, spool->file) != spool->held)
            return cannot_keep(spool, error);
    }
    spool->first += spool->held;
    spool->held = 0;
    return fflush(spool->file) == 0 ? OCK_OK : cannot_keep(spool, error);
}

ock_status ock_spool_add(ock_spool *spool, const double *row, ock_error *error)
{
    if (spool->held == spool->block_rows)
        OCK_TRY(ock_spool_flush(spool, error));
    for (size_t f = 0; f < spool->table->field_count; f++)
        spool->block[f * spool->stride + spool->held] = row[f];
    spool->held++;
    return OCK_OK;
}

ock_status ock_spool_close(ock_spool *spool, ock_error *error)
{
    ock_table *table = spool->table;
    if (spool->rows == OCK_NONE)
        spool->rows = spool->first + spool->held;
    if (spool->file) {
        OCK_TRY(ock_spool_flush(spool, error));
        double *values =
            mmap(NULL, file_bytes(spool), PROT_READ, MAP_SHARED, fileno(spool->file), 0);
        if (values == MAP_FAILED)
            return cannot_keep(spool, error);
        for (size_t f = 0; f < table->field_count; f++) {
            table->fields[f].values = values + f * field_rows(spool);
            table->fields[f].mapped_bytes = field_rows(spool) * sizeof(double);
        }
    }
    table->rows = table->capacity = spool->rows;
    return OCK_OK;
}

void ock_spool_free(ock_spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    *spool = (ock_spool){0};
}
