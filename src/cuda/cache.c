#include "cuda/cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

uint64_t hash_bytes(const void *data, size_t bytes, uint64_t seed) {
    const char *next = data;
    uint64_t hash = mix(seed, bytes), word;
    for (; bytes >= sizeof word; bytes -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; bytes > 0; bytes--) word = word << 8 | (uint8_t)*next++;
    return mix(mix(hash, word), seed);
}

struct table_entry {
    uint64_t hash;
    size_t key_bytes;
    const char *key; /* behind the value */
    max_align_t value[];
};

void *table_find(const table *in, const void *key, size_t key_bytes) {
    if (in->count == 0) return NULL;
    uint64_t hash = hash_bytes(key, key_bytes, 0);
    for (size_t slot = hash;; slot++) {
        struct table_entry *entry = in->slots[slot & (in->capacity - 1)];
        if (!entry) return NULL;
        if (entry->hash == hash && entry->key_bytes == key_bytes && memcmp(entry->key, key, key_bytes) == 0)
            return entry->value;
    }
}

static void insert(table *to, struct table_entry *entry) {
    size_t slot = entry->hash;
    while (to->slots[slot & (to->capacity - 1)]) slot++;
    to->slots[slot & (to->capacity - 1)] = entry;
    to->count++;
}

static bool make_room(table *in) {
    if (2 * (in->count + 1) <= in->capacity) return true;
    table larger = {.capacity = in->capacity ? 2 * in->capacity : 64};
    larger.slots = calloc(larger.capacity, sizeof(struct table_entry *));
    if (!larger.slots) return false;
    for (size_t slot = 0; slot < in->capacity; slot++)
        if (in->slots[slot]) insert(&larger, in->slots[slot]);
    free(in->slots);
    *in = larger;
    return true;
}

void *table_add(table *to, const void *key, size_t key_bytes, const void *value, size_t value_bytes) {
    size_t bytes = sizeof(struct table_entry) + value_bytes + key_bytes;
    struct table_entry *entry = make_room(to) ? malloc(bytes) : NULL;
    if (!entry) {
        fail_no_memory(bytes);
        return NULL;
    }
    entry->hash = hash_bytes(key, key_bytes, 0);
    entry->key_bytes = key_bytes;
    entry->key = memcpy((char *)entry->value + value_bytes, key, key_bytes);
    insert(to, entry);
    return memcpy(entry->value, value, value_bytes);
}

/* A file is named by one hash of its key. It holds a checksum, which starts from another, and then the contents. */
enum { NAME_SEED = 1, CHECKSUM_SEED = 2, LARGEST_FILE = 1 << 28 };

static uint64_t checksum(const char *key, const void *data, size_t bytes) {
    return hash_bytes(data, bytes, hash_bytes(key, strlen(key), CHECKSUM_SEED));
}

static bool find_path(const char *key, char path[PATH_MAX]) {
    static const char *const places[][2] = {
        {"TALLOW_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/tallow"}, {"HOME", "/.cache/tallow"}};
    for (int i = 0; i < COUNT_OF(places); i++) {
        const char *folder = getenv(places[i][0]);
        if (!folder || !*folder) continue;
        uint64_t name = hash_bytes(key, strlen(key), NAME_SEED);
        return snprintf(path, PATH_MAX, "%s%s/cuda/%016" PRIx64, folder, places[i][1], name) < PATH_MAX;
    }
    return false;
}

char *disk_read(const char *key) {
    char path[PATH_MAX];
    FILE *file = find_path(key, path) ? fopen(path, "rbe") : NULL;
    if (!file) return NULL;
    struct stat facts;
    uint64_t expected;
    size_t bytes = fstat(fileno(file), &facts) == 0 ? (size_t)facts.st_size - sizeof expected : SIZE_MAX;
    char *data = bytes < LARGEST_FILE ? calloc(bytes + 1, 1) : NULL;
    bool sound = data && fread(&expected, sizeof expected, 1, file) == 1 && fread(data, 1, bytes, file) == bytes &&
                 checksum(key, data, bytes) == expected;
    fclose(file);
    if (sound) return data;
    free(data);
    return NULL;
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* The file appears under its name whole or not at all, so processes can share the folder. */
void disk_write(const char *key, const void *data, size_t bytes) {
    char path[PATH_MAX], draft[PATH_MAX + 8];
    if (!find_path(key, path)) return;
    make_parents(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkstemp(draft);
    if (file < 0) return;
    uint64_t sum = checksum(key, data, bytes);
    bool whole = write(file, &sum, sizeof sum) == sizeof sum && write(file, data, bytes) == (ssize_t)bytes;
    if (close(file) != 0 || !whole || rename(draft, path) != 0) unlink(draft);
}
