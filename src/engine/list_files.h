/* The files that lists of columns name as @FILE. */
#ifndef OCK_ENGINE_LIST_FILES_H
#define OCK_ENGINE_LIST_FILES_H

#include "data/design.h"
#include "work/work.h"

/* Collective. Fills the roles' `list_files`, which rank 0 reads. One that cannot be read is no
 * error yet, since a column's own name may start with @. */
ock_status ock_read_list_files(ock_roles *roles, ock_executor *executor, ock_arena *arena,
                               ock_error *error);

#endif
