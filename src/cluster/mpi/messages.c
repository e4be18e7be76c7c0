/* Agreements, broadcasts and messages between ranks. An error in MPI itself ends the job. */
#include "cluster/mpi/ranks.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that a test ends a request */

enum { ENVELOPE_TAG = 1, PIECE_TAG };
/* An envelope stays within the size that MPI sends without waiting for the receiver. */
enum { ENCLOSED_BYTES = 3968 };

typedef struct {
    size_t value, size;
    int kind, failed;
    char enclosed[ENCLOSED_BYTES]; /* the bytes if they fit; else pieces follow */
} envelope;

typedef struct ock_pending_send {
    struct ock_pending_send *next;
    envelope envelope;
    ock_buffer bytes;
    int request_count;
    MPI_Request requests[];
} pending_send;

/* MPI's own waits spin, which would take cores from the threads of a rank that is still busy. */
static void wait_without_spinning(MPI_Request *request)
{
    const double start = ock_now();
    int done = 0;
    for (MPI_Test(request, &done, MPI_STATUS_IGNORE); !done;
         MPI_Test(request, &done, MPI_STATUS_IGNORE)) {
        const double waited = ock_now() - start;
        if (waited < 2e-3)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * fmin(waited / 32, 2e-3))}, NULL);
    }
}

static ock_status agree(ock_cluster *cluster, ock_cluster_step step, size_t size, ock_status status,
                        ock_error *error)
{
    ock_ranks *r = (ock_ranks *)cluster;
    if (r->left != OCK_OK) {
        *error = r->error;
        return r->left;
    }
    const int extent = (int)(size % INT_MAX);
    int least[] = {status == OCK_OK ? INT_MAX : r->rank, (int)step, -(int)step, extent, -extent};
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, least, OCK_COUNT(least), MPI_INT, MPI_MIN, r->all, &request);
    wait_without_spinning(&request);
    const int first_failed = least[0], highest_step = -least[2];
    const bool apart = least[1] != highest_step || least[3] != -least[4];
    if (first_failed != INT_MAX) {
        MPI_Bcast(&status, sizeof status, MPI_BYTE, first_failed, r->all);
        MPI_Bcast(error, sizeof *error, MPI_BYTE, first_failed, r->all);
    } else if (apart) {
        status = OCK_FAIL(error, "the ranks have gone different ways; check that all of them run "
                                 "the same command on the same files");
    }
    if (status != OCK_OK && (highest_step == OCK_STEP_LEAVE || apart)) {
        r->left = status;
        r->error = *error;
    }
    return status;
}

static int piece_at(size_t done, size_t size)
{
    return (int)ock_min(OCK_PIECE_BYTES, size - done);
}

void ock_broadcast_bytes(MPI_Comm among, char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += OCK_PIECE_BYTES)
        MPI_Bcast(bytes + done, piece_at(done, size), MPI_BYTE, 0, among);
}

static ock_status broadcast(ock_cluster *cluster, ock_buffer *buffer, ock_error *error)
{
    const ock_ranks *r = (ock_ranks *)cluster;
    size_t size = buffer->size;
    MPI_Bcast(&size, sizeof size, MPI_BYTE, 0, r->all);
    if (r->rank > 0) {
        ock_buffer_clear(buffer);
        ock_buffer_extend(buffer, size);
    }
    OCK_TRY(
        agree(cluster, OCK_STEP_SHARE, 0, buffer->failed ? OCK_NO_MEMORY(error) : OCK_OK, error));
    ock_broadcast_bytes(r->all, buffer->data, size);
    return OCK_OK;
}

/* Even without memory for the message, the receiver learns of the failure. */
static void send(ock_cluster *cluster, ock_message *message)
{
    ock_ranks *r = (ock_ranks *)cluster;
    const size_t size = message->bytes.failed ? 0 : message->bytes.size;
    const size_t pieces = size > ENCLOSED_BYTES ? ock_ceil_div(size, OCK_PIECE_BYTES) : 0;
    pending_send *p = malloc(sizeof *p + (1 + pieces) * sizeof(MPI_Request));
    if (!p) {
        const envelope bare = {.value = message->value, .kind = message->kind, .failed = true};
        MPI_Send(&bare, offsetof(envelope, enclosed), MPI_BYTE, message->rank, ENVELOPE_TAG,
                 r->all);
        ock_buffer_free(&message->bytes);
        return;
    }
    *p = (pending_send){
        .next = r->leaving,
        .envelope = {message->value, size, message->kind, message->bytes.failed, {0}},
        .bytes = message->bytes,
        .request_count = 1 + (int)pieces};
    r->leaving = p;
    message->bytes = (ock_buffer){0};
    const size_t enclosed = pieces > 0 ? 0 : size;
    memcpy(p->envelope.enclosed, ock_buffer_text(&p->bytes), enclosed);
    MPI_Isend(&p->envelope, (int)(offsetof(envelope, enclosed) + enclosed), MPI_BYTE, message->rank,
              ENVELOPE_TAG, r->all, &p->requests[0]);
    for (size_t piece = 0, done = 0; piece < pieces; piece++, done += OCK_PIECE_BYTES)
        MPI_Isend(p->bytes.data + done, piece_at(done, size), MPI_BYTE, message->rank, PIECE_TAG,
                  r->all, &p->requests[1 + piece]);
}

static bool is_sending(ock_cluster *cluster)
{
    ock_ranks *r = (ock_ranks *)cluster;
    for (pending_send **link = &r->leaving; *link;) {
        pending_send *p = *link;
        int gone = 1;
        for (int i = 0; gone && i < p->request_count; i++)
            MPI_Test(&p->requests[i], &gone, MPI_STATUS_IGNORE);
        if (!gone) {
            link = &p->next;
            continue;
        }
        *link = p->next;
        ock_buffer_free(&p->bytes);
        free(p);
    }
    return r->leaving;
}

static bool receive(ock_cluster *cluster, ock_message *message)
{
    ock_ranks *r = (ock_ranks *)cluster;
    MPI_Status about;
    int came = 0;
    /* A probe may only move a message to where the next probe finds it. */
    for (int probes = 0; probes < 2 && !came; probes++)
        MPI_Iprobe(MPI_ANY_SOURCE, ENVELOPE_TAG, r->all, &came, &about);
    if (!came)
        return false;
    envelope e;
    MPI_Recv(&e, sizeof e, MPI_BYTE, about.MPI_SOURCE, ENVELOPE_TAG, r->all, MPI_STATUS_IGNORE);
    *message = (ock_message){about.MPI_SOURCE, e.kind, e.value, {.failed = e.failed}};
    char *bytes = e.size > 0 ? ock_buffer_extend(&message->bytes, e.size) : NULL;
    if (e.size <= ENCLOSED_BYTES && bytes)
        memcpy(bytes, e.enclosed, e.size);
    for (size_t done = 0; e.size > ENCLOSED_BYTES && done < e.size; done += OCK_PIECE_BYTES)
        MPI_Recv(bytes ? bytes + done : r->spare_piece, piece_at(done, e.size), MPI_BYTE,
                 about.MPI_SOURCE, PIECE_TAG, r->all, MPI_STATUS_IGNORE);
    return true;
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

void ock_ranks_connect(ock_ranks *ranks)
{
    ranks->base.agree = agree;
    ranks->base.broadcast = broadcast;
    ranks->base.send = send;
    ranks->base.receive = receive;
    ranks->base.is_sending = is_sending;
}
