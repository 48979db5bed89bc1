#include "cpu/fft_table.h"

#include <math.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/integer.h"

/* One call asks for some two dozen at most. */
enum { KEPT_TABLES = 64, KEPT_BYTES = 64 << 20 };

typedef struct {
    table_kind kind;
    tl_dtype dtype;
    int64_t length, count;
    void *data;
} table;

static table tables[KEPT_TABLES]; /* the latest first */

bool is_smooth(int64_t length) {
    while (length > 1 && first_radix(length)) length /= first_radix(length);
    return length == 1;
}

int64_t fold_height(int64_t length) {
    int64_t height = (int64_t)sqrt((double)length);
    while (length % height) height--;
    return height;
}

int64_t chirp_length(int64_t length) {
    static const int odd_parts[] = {1, 3, 5, 9, 15, 25};
    int64_t best = INT64_MAX;
    for (int i = 0; i < COUNT_OF(odd_parts); i++) {
        int64_t candidate = odd_parts[i];
        while (candidate < 2 * length - 1) candidate *= 2;
        best = min64(best, candidate);
    }
    return best;
}

/* Stores scale exp(-2 pi i turns / period), which is exact at each quarter turn. */
static void set_root(const table *t, int64_t index, int64_t turns, int64_t period, double scale) {
    int64_t quarters = (8 * turns + period) / (2 * period);
    double angle = M_PI_2 * (double)(4 * turns - quarters * period) / (double)period, c = cos(angle), s = sin(angle);
    const double cycle[] = {c, -s, -c, s};
    for (int part = 0; part < 2; part++)
        scalar_store((char *)t->data + (2 * index + part) * itemsize(t->dtype), t->dtype,
                     (scalar){.real = scale * cycle[(quarters + part) % 4]});
}

/* Each split sends the entries with one remainder to one block. */
static void set_order(int64_t *order, int64_t length) {
    order[0] = 0;
    for (int64_t known = 1, left = length; left > 1;) {
        int64_t radix = first_radix(left);
        left /= radix;
        for (int64_t k = known; k < known * radix; k++) order[k] = order[k - known] + left;
        known *= radix;
    }
    order[length] = length;
}

static void fill(const table *t) {
    const int64_t n = t->length, width = t->kind == TABLE_TWIDDLES ? n / fold_height(n) : 1;
    if (t->kind == TABLE_ORDER) {
        set_order(t->data, n);
    } else if (t->kind < TABLE_CHIRP) {
        for (int64_t k = 0; k < t->count; k++) set_root(t, k, width > 1 ? k / width * (k % width) : k, n, 1);
    } else {
        for (int64_t k = 0, square = 0; k < n; square = (square + 2 * k++ + 1) % (2 * n)) {
            if (t->kind == TABLE_CHIRP) set_root(t, k, square, 2 * n, 1);
            for (int side = 0; t->kind == TABLE_FILTER && side < 2; side++)
                set_root(t, side && k ? t->count - k : k, 2 * n - square, 2 * n, 1 / (double)t->count);
        }
    }
}

static size_t bytes_of(const table *t) { return 2 * (t->count + 1) * itemsize(t->dtype); }

void *fft_table(table_kind kind, int64_t length, tl_dtype dtype, bool *is_new) {
    int at = 0;
    while (at < KEPT_TABLES - 1 &&
           (tables[at].kind != kind || tables[at].length != length || tables[at].dtype != dtype))
        at++;
    table found = tables[at];
    bool missing = found.kind != kind || found.length != length || found.dtype != dtype;
    if (missing) {
        int64_t count = kind == TABLE_FILTER       ? chirp_length(length)
                        : kind == TABLE_HALF_ROOTS ? length / 4 + 1
                                                   : length;
        found = (table){kind, dtype, length, count, NULL};
        if (!(found.data = calloc(bytes_of(&found), 1))) return fail_no_memory(bytes_of(&found)), NULL;
        fill(&found);
        free(tables[at].data);
    }
    if (is_new) *is_new = missing;
    memmove(tables + 1, tables, at * sizeof(table));
    tables[0] = found;
    return found.data;
}

/* The latest few stay whatever their size, or a long transform would work them out again each time. */
void trim_fft_tables(bool all) {
    enum { OF_ONE_LENGTH = 8 };
    size_t total = 0;
    for (int i = 0; i < KEPT_TABLES; i++) {
        total += bytes_of(&tables[i]);
        if (!all && (i < OF_ONE_LENGTH || total <= KEPT_BYTES)) continue;
        free(tables[i].data);
        tables[i] = (table){0};
    }
}
