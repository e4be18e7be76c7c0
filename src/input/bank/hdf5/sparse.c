#include "input/bank/hdf5/sparse.h"

#include <math.h>

#include "base/util.h"
#include "input/bank/entries.h"

enum { PIECE = 1 << 18 }; /* the entries that are read at once */

typedef struct {
    ock_hdf5_file *file;
    const ock_array *matrix;
    size_t row_axis;
    double *indptr, *indices;
    ock_error *error;
} source;

static ock_status refuse(const source *self, const char *cause)
{
    return OCK_FAIL(self->error,
                    "%s: the sparse matrix \"%s\" is inconsistent: %s; write the file again",
                    self->file->name, self->matrix->path, cause);
}

static ock_status read_stretch(const source *self, ock_member member, size_t start, size_t count,
                               const double **values)
{
    const ock_slab slab = {member, {start, 0}, {count, 1}};
    return ock_slab_read(self->file, self->matrix, slab, values, self->error);
}

static ock_status read_indptr(const source *self)
{
    const size_t count = self->matrix->extents[self->matrix->major_axis];
    const double *indptr = NULL;
    OCK_TRY(read_stretch(self, OCK_SPARSE_INDPTR, 0, count + 1, &indptr));
    memcpy(self->indptr, indptr, (count + 1) * sizeof *indptr);
    for (size_t i = 0; i < count; i++)
        if (!(self->indptr[i] <= self->indptr[i + 1]))
            return refuse(self, "its indptr decreases");
    if (self->indptr[0] != 0 || self->indptr[count] != (double)self->matrix->entries)
        return refuse(self, "its indptr does not run from 0 to the length of its data");
    return OCK_OK;
}

static ock_status scan(void *context, ock_entries *entries)
{
    const source *self = context;
    const size_t axis = self->matrix->major_axis, total = self->matrix->entries;
    const double bound = (double)self->matrix->extents[1 - axis];
    for (size_t start = 0, major = 0; start < total; start += PIECE) {
        const size_t count = ock_min(PIECE, total - start);
        const double *values = NULL;
        OCK_TRY(read_stretch(self, OCK_SPARSE_INDICES, start, count, &values));
        memcpy(self->indices, values, count * sizeof *values);
        if (!ock_entries_only_count(entries))
            OCK_TRY(read_stretch(self, OCK_SPARSE_DATA, start, count, &values));
        for (size_t i = 0; i < count; i++) {
            const double minor = self->indices[i];
            if (!(minor >= 0 && minor < bound && minor == floor(minor)))
                return refuse(self, "an index lies outside its shape");
            while (self->indptr[major + 1] <= (double)(start + i))
                major++;
            if (axis == self->row_axis)
                ock_entries_put(entries, major, (size_t)minor, values[i]);
            else
                ock_entries_put(entries, (size_t)minor, major, values[i]);
        }
    }
    return OCK_OK;
}

ock_status ock_hdf5_sparse_read(ock_hdf5_file *file, const ock_array *matrix, size_t row_axis,
                                ock_bank **bank, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    source self = {file,
                   matrix,
                   row_axis,
                   OCK_NEW(&scratch, double, matrix->extents[matrix->major_axis] + 1),
                   OCK_NEW(&scratch, double, PIECE),
                   error};
    OCK_CHECK_MEMORY(&scratch, error);
    if (matrix->entries == SIZE_MAX)
        return refuse(&self, "its shape, data, indices and indptr are absent or differ in length");
    OCK_TRY(read_indptr(&self));
    const ock_entry_source entries = {.name = file->name,
                                      .rows = matrix->extents[row_axis],
                                      .columns = matrix->extents[1 - row_axis],
                                      .count = matrix->entries,
                                      .scan = scan,
                                      .context = &self};
    return ock_entries_gather(&entries, bank, error);
}
