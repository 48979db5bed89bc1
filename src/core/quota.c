#include "core/quota.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static void read_numbers(const char *path, long *numbers, int count) {
    FILE *file = fopen(path, "r");
    if (!file) return;
    char line[256], *cursor = fgets(line, sizeof line, file);
    for (int i = 0; cursor && i < count; i++) numbers[i] = strtol(cursor, &cursor, 10);
    fclose(file);
}

/* The least limit in the files of that name from a control group up to the root, which is a container's own group. */
static size_t least_limit(const char *root, char *group, const char *name) {
    size_t least = SIZE_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[1024];
        long limit = 0; /* which "max" reads as too */
        snprintf(path, sizeof path, "%s%s/%s", root, group, name);
        read_numbers(path, &limit, 1);
        if (limit > 0 && (size_t)limit < least) least = (size_t)limit;
    }
    return least;
}

static size_t group_limit = SIZE_MAX;

/* A group may be allowed to swap, so the machine's swap space is added. */
static void read_group_limit(void) {
    FILE *file = fopen("/proc/self/cgroup", "r");
    if (!file) return;
    for (char line[512], group[512]; fgets(line, sizeof line, file) && group_limit == SIZE_MAX;) {
        if (sscanf(line, "0::%511s", group) == 1) group_limit = least_limit("/sys/fs/cgroup", group, "memory.max");
        if (sscanf(line, "%*[0-9]:memory:%511s", group) == 1)
            group_limit = least_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    fclose(file);
    struct sysinfo info;
    if (group_limit < SIZE_MAX / 2 && sysinfo(&info) == 0) group_limit += (size_t)info.totalswap * info.mem_unit;
}

allowance memory_allowance(size_t held) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_group_limit);
    allowance least = {group_limit, "its control group"};
    static const struct {
        int resource, column; /* of /proc/self/statm */
        const char *name;
    } limits[] = {{RLIMIT_AS, 0, "RLIMIT_AS (ulimit -v)"}, {RLIMIT_DATA, 5, "RLIMIT_DATA (ulimit -d)"}};
    for (int i = 0; i < 2; i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
        long pages[6] = {0};
        read_numbers("/proc/self/statm", pages, 6);
        size_t used = (size_t)pages[limits[i].column] * (size_t)sysconf(_SC_PAGESIZE);
        size_t left = limit.rlim_cur + held > used ? limit.rlim_cur + held - used : 0;
        if (left < least.bytes) least = (allowance){left, limits[i].name};
    }
    return least;
}
