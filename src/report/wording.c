#include "report/wording.h"

#include <stdlib.h>

#include "family/family.h"

const char *ock_recorded_option(const ock_result *result, const char *name, ock_arena *arena)
{
    const size_t length = strlen(name);
    for (const char *line = ock_buffer_text(&result->job); *line;) {
        const char *end = strchrnul(line, '\n');
        if (strncmp(line, name, length) == 0 && strncmp(line + length, ": ", 2) == 0) {
            const char *start = line + length + 2;
            const char *value = ock_arena_string(arena, start, (size_t)(end - start));
            const bool is_idle = !value || strcmp(value, "null") == 0 || strcmp(value, "[]") == 0 ||
                                 strcmp(value, "false") == 0;
            return is_idle ? NULL : value;
        }
        line = end + (*end != '\0');
    }
    return NULL;
}

double ock_coverage_percent(const ock_result *result)
{
    OCK_SCOPED(ock_arena, arena);
    const char *level = ock_recorded_option(result, "level", &arena);
    return level ? 100 * (1 - strtod(level, NULL)) : 95;
}

const char *ock_ratio_name(const ock_result *result)
{
    ock_family family = ock_family_named(ock_result_fact(result, "family"));
    if (!family || family->quadratic)
        return NULL;
    return family->survival                     ? "hazard ratio"
           : family->binary || family->by_class ? "odds ratio"
                                                : "rate ratio";
}
