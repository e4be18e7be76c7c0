/* One copy of a frame on each host. It lies in a nameless file in memory, which, unlike MPI's
 * shared windows, is not limited by the size of /dev/shm, and which no kill can leave behind. */
#include "cluster/cluster.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/mpi/ranks.h"

/* A cursor over the image of a frame. Without `bytes` it only measures. */
typedef struct {
    char *bytes;
    size_t at;
} image;

typedef struct {
    size_t rows, fields, has_lines, has_row_names, note_bytes;
} frame_head;

typedef struct {
    size_t type, labels;
} field_head;

static char *take(image *in, size_t size, size_t alignment)
{
    in->at += -in->at % alignment + size;
    return in->bytes ? in->bytes + in->at - size : NULL;
}

static void put(image *out, const void *bytes, size_t size, size_t alignment)
{
    char *room = take(out, size, alignment);
    if (room && size > 0)
        memcpy(room, bytes, size);
}

static void put_text(image *out, const char *text)
{
    put(out, text, strlen(text) + 1, 1);
}

static const char *take_text(image *in)
{
    return take(in, strlen(in->bytes + in->at) + 1, 1);
}

/* Gives back the pages of a column that has been copied, so that the frame is never held twice. */
static void release(double *values, size_t bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), ahead = -(uintptr_t)values % page;
    if (bytes >= ahead + page)
        madvise((char *)values + ahead, (bytes - ahead) / page * page, MADV_DONTNEED);
}

enum { COLUMN_ALIGNMENT = 64 };

static void pack(image *out, const ock_frame *frame)
{
    const ock_table *table = &frame->table;
    const size_t column = table->rows * sizeof(double);
    const frame_head head = {table->rows, table->field_count, !!frame->lines, frame->has_row_names,
                             frame->notes.size};
    put(out, &head, sizeof head, sizeof(size_t));
    put_text(out, frame->source);
    put(out, frame->notes.data, frame->notes.size, 1);
    if (frame->lines)
        put(out, frame->lines, column, COLUMN_ALIGNMENT);
    for (size_t f = 0; f < table->field_count; f++) {
        const ock_field *field = &table->fields[f];
        const field_head about = {field->type, ock_field_label_count(field)};
        put(out, &about, sizeof about, sizeof(size_t));
        put_text(out, field->name);
        put_text(out, field->unit ? field->unit : "");
        for (size_t label = 0; label < about.labels; label++)
            put_text(out, ock_field_label(field, label));
        put(out, field->values, column, COLUMN_ALIGNMENT);
        if (out->bytes)
            release(field->values, column);
    }
}

static ock_status unpack(image *in, ock_frame *frame, ock_error *error)
{
    const frame_head *head = (frame_head *)take(in, sizeof *head, sizeof(size_t));
    const size_t column = head->rows * sizeof(double);
    frame->source = take_text(in);
    ock_buffer_put(&frame->notes, take(in, head->note_bytes, 1), head->note_bytes);
    frame->has_row_names = head->has_row_names;
    frame->lines = head->has_lines ? (double *)take(in, column, COLUMN_ALIGNMENT) : NULL;
    frame->table.rows = frame->table.capacity = head->rows;
    for (size_t f = 0; f < head->fields; f++) {
        const field_head *about = (field_head *)take(in, sizeof *about, sizeof(size_t));
        const char *name = take_text(in);
        const char *unit = take_text(in);
        OCK_SCOPED(ock_buffer, labels);
        for (size_t label = 0; label < about->labels; label++) {
            const char *text = take_text(in);
            OCK_PUT(&labels, text);
        }
        double *values = (double *)take(in, column, COLUMN_ALIGNMENT);
        ock_field *field = ock_table_add_field(&frame->table, name, (ock_type)about->type, values);
        if (!field || labels.failed)
            return OCK_NO_MEMORY(error);
        field->unit = *unit ? unit : NULL;
        field->labels = labels;
        labels = (ock_buffer){0};
    }
    return OCK_OK;
}

static int create_memory(size_t size)
{
    const int memory = memfd_create("ockham-data", MFD_CLOEXEC);
    if (memory < 0 || ftruncate(memory, (off_t)size) == 0)
        return memory;
    close(memory);
    return -1;
}

/* The host's first rank makes the memory and the others open it. One that cannot, as when each rank
 * has a container of its own, makes its own. Whoever made memory `fills` it. */
static int open_memory(MPI_Comm host, size_t size, bool *fills)
{
    int host_rank = 0;
    MPI_Comm_rank(host, &host_rank);
    struct {
        char path[64];
        struct stat about;
    } first = {0};
    int memory = host_rank == 0 ? create_memory(size) : -1;
    if (memory >= 0 && fstat(memory, &first.about) == 0)
        snprintf(first.path, sizeof first.path, "/proc/%d/fd/%d", getpid(), memory);
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, host);
    struct stat seen;
    if (host_rank > 0 && stat(first.path, &seen) == 0 && seen.st_dev == first.about.st_dev &&
        seen.st_ino == first.about.st_ino)
        memory = open(first.path, O_RDONLY | O_CLOEXEC);
    *fills = host_rank == 0 || memory < 0;
    MPI_Barrier(host);
    return memory >= 0 ? memory : create_memory(size);
}

static ock_status map_memory(MPI_Comm host, size_t size, ock_shared *shared, bool *fills,
                             ock_error *error)
{
    const int memory = open_memory(host, size, fills);
    char *bytes = mmap(NULL, size, PROT_READ | (*fills ? PROT_WRITE : 0), MAP_SHARED, memory, 0);
    if (memory >= 0)
        close(memory);
    if (bytes == MAP_FAILED)
        return OCK_NO_MEMORY(error);
    *shared = (ock_shared){bytes, size};
    return OCK_OK;
}

ock_status ock_cluster_share_frame(ock_executor *executor, ock_frame *frame, ock_shared *shared,
                                   ock_error *error)
{
    if (!executor->cluster)
        return OCK_OK;
    const ock_ranks *ranks = ock_ranks_of(executor);
    image whole = {0};
    if (executor->rank == 0)
        pack(&whole, frame);
    OCK_TRY(ock_executor_agree(executor, OCK_OK, error));
    MPI_Bcast(&whole.at, sizeof whole.at, MPI_BYTE, 0, ranks->all);
    bool fills = false;
    const ock_status mapped = map_memory(ranks->host, whole.at, shared, &fills, error);
    OCK_TRY(ock_executor_agree(executor, mapped, error));
    MPI_Comm fillers = MPI_COMM_NULL;
    MPI_Comm_split(ranks->all, fills ? 0 : MPI_UNDEFINED, executor->rank, &fillers);
    if (executor->rank == 0) {
        pack(&(image){shared->bytes, 0}, frame);
        ock_frame_free(frame);
    }
    if (fills) {
        ock_broadcast_bytes(fillers, shared->bytes, shared->size);
        MPI_Comm_free(&fillers);
    }
    OCK_TRY(ock_executor_agree(executor, OCK_OK, error));
    return unpack(&(image){shared->bytes, 0}, frame, error);
}

void ock_shared_free(ock_shared *shared)
{
    if (shared->bytes)
        munmap(shared->bytes, shared->size);
    *shared = (ock_shared){0};
}
