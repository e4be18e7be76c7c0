/* How many threads a rank runs when the user has not said. */
#ifndef OCK_CLUSTER_CORES_H
#define OCK_CLUSTER_CORES_H

#include "base/buffer.h"

/* For one of `host_ranks` ranks on this host, of which `sharers` may run on its cores. */
int ock_default_threads(int sharers, int host_ranks);

/* Writes a sentence if a launcher has cores on this host beyond the `used` ones. */
void ock_note_idle_cores(int used, ock_buffer *note);

#endif
