/* Memory for a tree's nodes, which grows on demand and is not cleared. */
#ifndef OCK_SELECT_SUBSET_WORKSPACE_H
#define OCK_SELECT_SUBSET_WORKSPACE_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed workspace is empty. */
typedef struct {
    void *data;
    size_t bytes;
    bool lent; /* by a page pool, which frees it */
} ock_workspace;

/* Where one tree's workspaces come from. A short search would spend a tenth of its time on page
 * faults, and as much again on each further thread, so they are cut from huge pages while those
 * last. */
typedef struct {
    size_t asked; /* bytes so far */
    size_t lent;
    char *pages;
} ock_page_pool;

/* Gives the workspace at least this many bytes, aligned for vectors, and loses its contents.
 * Returns false if memory has run out. */
bool ock_workspace_grow(ock_workspace *workspace, size_t bytes, ock_page_pool *page_pool);
void ock_workspace_free(ock_workspace *workspace);
void ock_page_pool_free(ock_page_pool *page_pool);

#endif
