#include "base/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double limit_reader(const char *folder, int version);

static FILE *open_in(const char *folder, const char *name)
{
    char path[3 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* The file's first or second number. Infinity where it is absent, "max" or -1. */
static double read_number(const char *folder, const char *name, int position)
{
    char text[64] = "", *rest = text;
    FILE *file = open_in(folder, name);
    if (!file)
        return INFINITY;
    double number = fgets(text, sizeof text, file) ? strtod(text, &rest) : 0;
    fclose(file);
    number = position == 0 ? number : strtod(rest, NULL);
    return number > 0 ? number : INFINITY;
}

static double read_bytes(const char *folder, int version)
{
    return read_number(folder, version == 1 ? "memory.limit_in_bytes" : "memory.max", 0);
}

static double read_cores(const char *folder, int version)
{
    const double quota = read_number(folder, version == 1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
    if (isinf(quota))
        return quota;
    return quota / (version == 1 ? read_number(folder, "cpu.cfs_period_us", 0)
                                 : read_number(folder, "cpu.max", 1));
}

/* `controller` is empty in version 2. Cuts `group` short. */
static double least_of_ancestors(const char *root, const char *controller, char *group,
                                 limit_reader *read)
{
    double least = INFINITY;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char folder[2 * PATH_MAX];
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controller, group);
        least = fmin(least, read(folder, *controller ? 1 : 2));
    }
    return least;
}

/* Lines are "ID:CONTROLLERS:PATH", with no controllers in version 2. */
static double least_limit(const char *root, const char *controller, limit_reader *read)
{
    double least = INFINITY;
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *group = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        for (const char *name; group && (name = strsep(&controllers, ","));)
            if (!*name || strcmp(name, controller) == 0)
                least = fmin(least, least_of_ancestors(root, name, group, read));
    }
    fclose(groups);
    return least;
}

double ock_cgroup_bytes(const char *root)
{
    return least_limit(root, "memory", read_bytes);
}

double ock_cgroup_cores(const char *root)
{
    return least_limit(root, "cpu", read_cores);
}
