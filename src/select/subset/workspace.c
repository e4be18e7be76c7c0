#include "select/subset/workspace.h"

#include <stdlib.h>

#include "base/memory.h"

enum { ALIGNMENT = 64 };
/* In bytes. A smaller tree is not worth clearing a huge page for. Lent workspaces are not reused
 * when they are outgrown, so there is an end to them. */
enum { SMALL_TREE = 1 << 19, MOST_LENT = 8 * OCK_HUGE_PAGE };

static void *lend(ock_page_pool *page_pool, size_t bytes)
{
    page_pool->asked += bytes;
    if (page_pool->asked <= SMALL_TREE || bytes > OCK_HUGE_PAGE ||
        page_pool->lent + bytes > MOST_LENT)
        return NULL;
    if (!page_pool->pages) {
        page_pool->pages = aligned_alloc(OCK_HUGE_PAGE, MOST_LENT);
        if (!page_pool->pages)
            return NULL;
        ock_prefer_huge_pages(page_pool->pages, MOST_LENT);
    }
    page_pool->lent += bytes;
    return page_pool->pages + page_pool->lent - bytes;
}

bool ock_workspace_grow(ock_workspace *workspace, size_t bytes, ock_page_pool *page_pool)
{
    ock_workspace_free(workspace);
    bytes = (bytes + bytes / 4 + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    void *lent = lend(page_pool, bytes);
    *workspace =
        (ock_workspace){lent ? lent : aligned_alloc(ALIGNMENT, bytes), bytes, lent != NULL};
    return workspace->data != NULL;
}

void ock_workspace_free(ock_workspace *workspace)
{
    if (!workspace->lent)
        free(workspace->data);
    *workspace = (ock_workspace){0};
}

void ock_page_pool_free(ock_page_pool *page_pool)
{
    free(page_pool->pages);
    *page_pool = (ock_page_pool){0};
}
