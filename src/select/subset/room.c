#include "select/subset/room.h"

#include <stdlib.h>

#include "base/memory.h"

enum { ALIGNMENT = 64 };
/* In bytes. A smaller tree is not worth clearing a huge page for. Lent rooms are not reused when
 * they are outgrown, so there is an end to them. */
enum { SMALL_TREE = 1 << 19, MOST_LENT = 8 * OCK_HUGE_PAGE };

static void *lend(ock_estate *estate, size_t bytes)
{
    estate->asked += bytes;
    if (estate->asked <= SMALL_TREE || bytes > OCK_HUGE_PAGE || estate->lent + bytes > MOST_LENT)
        return NULL;
    if (!estate->pages) {
        estate->pages = aligned_alloc(OCK_HUGE_PAGE, MOST_LENT);
        if (!estate->pages)
            return NULL;
        ock_prefer_huge_pages(estate->pages, MOST_LENT);
    }
    estate->lent += bytes;
    return estate->pages + estate->lent - bytes;
}

bool ock_room_grow(ock_room *room, size_t bytes, ock_estate *estate)
{
    ock_room_free(room);
    bytes = (bytes + bytes / 4 + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    void *lent = lend(estate, bytes);
    *room = (ock_room){lent ? lent : aligned_alloc(ALIGNMENT, bytes), bytes, lent != NULL};
    return room->data != NULL;
}

void ock_room_free(ock_room *room)
{
    if (!room->lent)
        free(room->data);
    *room = (ock_room){0};
}

void ock_estate_free(ock_estate *estate)
{
    free(estate->pages);
    *estate = (ock_estate){0};
}
