/* When the room is used up, later weights go without. A model goes through its weights in a circle, so each that was
 * thrown out for another would be missed before that one had been used again. */
#include "cpu/kept.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/integer.h"
#include "core/path.h"
#include "cpu/cpu.h"

enum { MOST_FORMS = 1024, DEFAULT_MIB = 192, FEWEST_BYTES = 16 << 10 };

/* After its first use a form is noted, with no memory. */
typedef struct {
    int64_t writes;
    form_key key;
    block memory;
    size_t bytes;
    bool is_filled;
} entry;

/* The lock is held for as long as a form is in use. */
static struct {
    pthread_mutex_t lock;
    size_t room;
    int count;
    entry *in_use;
    const void *storages[MOST_FORMS];
    entry entries[MOST_FORMS];
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) { pthread_mutex_lock(&kept.lock); }
static void unlock(void) { pthread_mutex_unlock(&kept.lock); }

/* It comes after the heap's, so that a fork takes the two locks in the usual order. */
__attribute__((constructor(102))) static void prepare_room(void) {
    const char *asked = getenv("TALLOW_KEPT_WEIGHTS_MIB");
    long mebibytes = asked && *asked ? strtol(asked, NULL, 10) : DEFAULT_MIB;
    kept.room = (size_t)min64(max64(mebibytes, 0), INT32_MAX) << 20;
    pthread_atfork(lock, unlock, unlock);
}

static void drop(int i) {
    cpu_release(kept.entries[i].memory);
    kept.room += kept.entries[i].bytes;
    kept.storages[i] = kept.storages[--kept.count];
    kept.entries[i] = kept.entries[kept.count];
}

static bool same_key(const form_key *a, const form_key *b) {
    return a->kind == b->kind && a->weights == b->weights && memcmp(a->sizes, b->sizes, sizeof a->sizes) == 0;
}

/* Notes the form if it is new, and then gives NULL. Those of the storage's earlier contents go. */
static entry *find(contents_id of, const form_key *key) {
    for (int i = kept.count - 1; i >= 0; i--) {
        if (kept.storages[i] != of.storage) continue;
        if (kept.entries[i].writes != of.writes)
            drop(i);
        else if (same_key(&kept.entries[i].key, key))
            return &kept.entries[i];
    }
    if (kept.count == MOST_FORMS) return NULL;
    kept.storages[kept.count] = of.storage;
    kept.entries[kept.count++] = (entry){.writes = of.writes, .key = *key};
    return NULL;
}

kept_form kept_begin(contents_id of, const form_key *key, size_t bytes) {
    if (!of.storage || bytes < FEWEST_BYTES) return (kept_form){0};
    lock();
    entry *found = kept.in_use = find(of, key);
    if (found && !found->bytes && bytes <= kept.room && cpu_try_to_allocate(bytes, &found->memory)) {
        found->bytes = bytes;
        kept.room -= bytes;
    }
    if (takes_path("cpu: kept weights", found && found->bytes))
        return (kept_form){found->memory.data, found->is_filled};
    unlock();
    return (kept_form){0};
}

void kept_end(kept_form form, bool is_filled) {
    if (!form.data) return;
    kept.in_use->is_filled |= is_filled;
    unlock();
}

void kept_forget(const void *storage) {
    lock();
    for (int i = kept.count - 1; i >= 0; i--)
        if (kept.storages[i] == storage) drop(i);
    unlock();
}

void kept_clear(void) {
    if (pthread_mutex_trylock(&kept.lock) != 0) return;
    while (kept.count > 0) drop(kept.count - 1);
    unlock();
}
