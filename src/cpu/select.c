/* Selection. A row streams past a list of the best candidates so far, which is kept in order if it is short, and else
 * pruned whenever it has doubled. For a high rank, histograms first narrow the range of keys. */
#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/selection.h"
#include "core/threads.h"
#include "cpu/keys.h"
#include "cpu/tile.h"

enum { LOW_RANK = 16, HIGH_RANK = 1 << 13, BUCKET_BITS = 11, TASK_VALUES = 16384 };

typedef struct {
    uint64_t key;
    int64_t position;
} entry;

typedef struct {
    const select_args *args;
    int64_t questions_per_task, room; /* a question is one of a row's ranks */
    entry *entries;                   /* for each thread, `room` of them, and as many pairs of keys */
} select_job;

/* The keys from `low` to low + span, and the rank that is wanted among them. */
typedef struct {
    uint64_t low, span;
    int64_t rank;
} key_range;

static key_range whole_range(const select_args *args, const char *row, int64_t rank) {
    uint64_t keys[KEY_BATCH], low = UINT64_MAX, high = 0;
    for (int64_t start = 0; start < args->length; start += KEY_BATCH) {
        int64_t count = make_keys(keys, row, args->dtype, start, args->length, args->descending);
        for (int64_t i = 0; i < count; i++) {
            low = keys[i] < low ? keys[i] : low;
            high = keys[i] > high ? keys[i] : high;
        }
    }
    return (key_range){low, high - low, rank};
}

static key_range narrowed(const select_args *args, const char *row, key_range range) {
    int shift = (int)max64(64 - __builtin_clzll(range.span) - BUCKET_BITS, 0);
    int64_t counts[1 << BUCKET_BITS] = {0};
    uint64_t keys[KEY_BATCH], bucket = 0;
    for (int64_t start = 0; start < args->length; start += KEY_BATCH) {
        int64_t count = make_keys(keys, row, args->dtype, start, args->length, args->descending);
        for (int64_t i = 0; i < count; i++)
            if (keys[i] - range.low <= range.span) counts[(keys[i] - range.low) >> shift]++;
    }
    while (bucket < range.span >> shift && counts[bucket] <= range.rank) range.rank -= counts[bucket++];
    uint64_t rest = range.span - (bucket << shift), width = (UINT64_C(1) << shift) - 1;
    return (key_range){range.low + (bucket << shift), rest < width ? rest : width, range.rank};
}

/* Quickselect, with no branch that depends on a key. Gives the key at a rank, and its rank among its ties. */
static key_range find_key(uint64_t *keys, uint64_t *spare, int64_t count, int64_t rank) {
    for (uint64_t dice = count;;) {
        dice = dice * 0x9e3779b97f4a7c15U + 1;
        uint64_t pivot = keys[(dice >> 32) * count >> 32];
        int64_t smaller = 0, larger = 0;
        for (int64_t i = 0; i < count; i++) {
            uint64_t key = keys[i];
            keys[smaller] = spare[larger] = key;
            smaller += key < pivot;
            larger += key > pivot;
        }
        if (rank < smaller) {
            count = smaller;
            continue;
        }
        if (rank < count - larger) return (key_range){pivot, 0, rank - smaller};
        rank -= count - larger;
        count = larger;
        uint64_t *rest = spare;
        spare = keys;
        keys = rest;
    }
}

/* Keeps the entries up to a rank, in their order, and gives the one at that rank. */
static entry prune(entry *entries, int64_t count, int64_t rank, uint64_t *keys) {
    for (int64_t i = 0; i < count; i++) keys[i] = entries[i].key;
    key_range found = find_key(keys, keys + count, count, rank);
    entry last = {0};
    for (int64_t i = 0, kept = 0; i < count; i++) {
        entry candidate = entries[kept] = entries[i];
        kept += candidate.key < found.low;
        if (candidate.key != found.low || found.rank-- < 0) continue;
        last = candidate;
        kept++;
    }
    return last;
}

/* These two give the entry at the rank, and for `all` leave those up to it in the list. */
static entry select_by_insertion(const select_args *args, const char *row, int64_t rank, entry *entries) {
    uint64_t keys[KEY_BATCH], worst = 0;
    for (int64_t start = 0; start < args->length; start += KEY_BATCH) {
        int64_t count = make_keys(keys, row, args->dtype, start, args->length, args->descending);
        for (int64_t i = 0; i < count; i++) {
            if (keys[i] >= worst && start + i > rank) continue;
            int64_t last = min64(start + i, rank), place = last;
            for (; place > 0 && entries[place - 1].key > keys[i]; place--) entries[place] = entries[place - 1];
            entries[place] = (entry){keys[i], start + i};
            worst = entries[last].key;
        }
    }
    return entries[rank];
}

static entry select_by_pruning(const select_job *job, const char *row, int64_t rank, entry *entries) {
    const select_args *args = job->args;
    key_range range = {0, UINT64_MAX, rank};
    if (takes_path("cpu: select narrows by histograms", !args->all && range.rank >= HIGH_RANK)) {
        range = whole_range(args, row, range.rank);
        while (range.rank >= HIGH_RANK && range.span > 0) range = narrowed(args, row, range);
    }
    bool all_tied = range.span == 0;
    uint64_t keys[KEY_BATCH];
    entry last = {0};
    for (int64_t start = 0, held = 0; start < args->length; start += KEY_BATCH) {
        int64_t count = make_keys(keys, row, args->dtype, start, args->length, args->descending);
        for (int64_t i = 0; i < count; i++)
            if (keys[i] - range.low <= range.span) entries[held++] = (entry){keys[i], start + i};
        if (all_tied && held <= range.rank) {
            range.rank -= held;
            held = 0;
        }
        if (held <= (start + count < args->length ? 2 * range.rank + 1 : range.rank)) continue;
        last = prune(entries, held, range.rank, (uint64_t *)(entries + job->room));
        held = range.rank + 1;
        if (last.key == range.low) break;
        range.span = last.key - range.low - 1; /* a later tie loses */
    }
    return last;
}

static void answer(const select_job *job, int64_t question, entry *entries) {
    const select_args *args = job->args;
    const char *row = (const char *)args->in + question / args->each * args->length * itemsize(args->dtype);
    int64_t rank = args->ranks ? args->ranks[question] : args->rank;
    entry last = takes_path("cpu: select by insertion", rank < LOW_RANK) ? select_by_insertion(args, row, rank, entries)
                                                                         : select_by_pruning(job, row, rank, entries);
    if (!args->all) args->positions[question] = last.position;
    for (int64_t i = 0; args->all && i <= args->rank; i++)
        args->positions[question * (args->rank + 1) + i] = entries[i].position;
}

static void select_task(void *context, int64_t task, int thread) {
    const select_job *job = context;
    int64_t end = min64((task + 1) * job->questions_per_task, job->args->rows * job->args->each);
    for (int64_t question = task * job->questions_per_task; question < end; question++)
        answer(job, question, job->entries + 2 * job->room * thread);
}

tl_status cpu_select(tl_stream *stream, const select_args *args) {
    (void)stream;
    int64_t highest = args->all ? args->rank : HIGH_RANK;
    select_job job = {args, ceil_div(TASK_VALUES, args->length), min64(2 * highest + 1 + KEY_BATCH, args->length),
                      NULL};
    int64_t tasks = ceil_div(args->rows * args->each, job.questions_per_task);
    int threads = (int)min64(tl_num_threads(), tasks);
    workspace space;
    TRY(workspace_open(&space, 2 * job.room * threads * sizeof(entry)));
    job.entries = (entry *)space.data;
    parallel_for(tasks, threads, select_task, &job);
    workspace_close(&space);
    return TL_OK;
}
