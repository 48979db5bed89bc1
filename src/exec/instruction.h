/* Work that has been asked for and has not yet run. */
#ifndef TALLOW_EXEC_INSTRUCTION_H
#define TALLOW_EXEC_INSTRUCTION_H

#include "core/geometry.h"

typedef struct instruction instruction;

/* One read or write of a storage. The pending uses of each storage form a list in program order. */
typedef struct use {
    tl_storage *storage;
    instruction *owner;
    struct use *previous, *next;
    struct use *writer; /* the nearest earlier write in the list */
    bool writes;
    bool creates;  /* the storage is this instruction's own new result */
    bool looks_up; /* it is a lookup's table or its indices, which no kernel can have in registers */
    tl_dtype dtype;
    int64_t offset;        /* physical, like the strides */
    void **address;        /* of a primitive: the place in its arguments that gets the pointer */
    const dim_list *shape; /* of a map or reduce: what the strides step over, with no sizes of 1 */
    int64_t stride[TL_MAX_DIMS];
} use;

typedef enum {
    DO_map,
    DO_reduce,
#define PRIMITIVE(name, arguments, nature) DO_##name,
#include "core/primitives.def"
#undef PRIMITIVE
    INSTRUCTION_KINDS,
} instruction_kind;

typedef struct {
    const char *name;
    enum { PURE, WAITS, EFFECTS } nature;
    tl_status (*launch)(const tl_backend *, tl_stream *, const void *args); /* NULL for what the kernel builder does */
} instruction_row;

extern const instruction_row instruction_table[INSTRUCTION_KINDS];

typedef enum {
    LAZY,    /* it runs when something needs it */
    WAITING, /* or else with the next primitive; a map may become its epilogue meanwhile */
    DUE,     /* it runs when its call returns */
    URGENCIES,
} urgency;

/* The planner's notes on an instruction that it has selected. */
typedef struct {
    int index; /* in the selection, or -1 */
    int stage, latest, wanted, group, rank;
    int turn; /* within the group: its index, but a map of a reduce's results comes as soon as it can */
    bool follows_reduce;
} placement;

struct instruction {
    instruction_kind kind;
    urgency urgency;
    bool is_timed; /* a program may be timing it, so it runs even if nobody reads its result */
    size_t bytes;
    instruction *previous, *next;
    uint64_t serial;    /* program order */
    const void *thread; /* with `call`, tells whose it is */
    unsigned call;
    const char *op;
    placement place;
    dim_list shape;
    union {
        struct {
            scalar_fn fn; /* or STEP_INDEX, whose strides are those of the use after the last; or STEP_LOAD, a lookup */
            tl_dtype common, result;
            int arity;
            int8_t source[3]; /* the use that an argument reads, or -1 for its constant */
            scalar constants[3];
        } map;
        struct {
            reduce_op op;
            dim_list kept;
            dim_order order; /* the dimensions of the rows, then those of the columns */
            uint32_t dims;   /* a bit for each that is reduced */
            bool along_rows;
        } reduce;
        struct {
            void *args;
            bool heavy; /* other threads of the host should run meanwhile */
            bool brief; /* of one that waits: it takes well under a millisecond on any device */
        } primitive;
    };
    int use_count;
    use uses[]; /* reads before writes */
};

static inline bool is_fusable(const instruction *it) { return it->kind == DO_map || it->kind == DO_reduce; }

/* These are about uses by maps or reduces. */
static inline bool steps_alike(const use *a, const use *b) {
    if (a->shape->count != b->shape->count || a->looks_up || b->looks_up) return false;
    for (int i = 0; i < a->shape->count; i++)
        if (a->shape->items[i] != b->shape->items[i] || a->stride[i] != b->stride[i]) return false;
    return true;
}

/* Whether both touch the same element at each position. */
static inline bool same_elements(const use *a, const use *b) {
    return a->offset == b->offset && a->dtype == b->dtype && steps_alike(a, b);
}

static inline int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Whether they are alike but share no element: their lanes interleave, as a complex number's parts do, or they
 * are neighbouring stretches of a matrix's rows. */
static inline bool side_by_side(const use *a, const use *b) {
    int last = a->shape->count - 1;
    if (last < 0 || a->dtype != b->dtype || !steps_alike(a, b)) return false;
    int64_t gap = max64(a->offset - b->offset, b->offset - a->offset), length = 1;
    if (a->stride[last] == 1) length = a->shape->items[last--];
    int64_t period = last < 0 ? INT64_MAX : 0;
    for (int i = 0; i <= last; i++) period = greatest_common_divisor(period, a->stride[i]);
    return period > 0 && gap % period >= length && gap % period <= period - length;
}

#endif
