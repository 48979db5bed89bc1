/* A map may go over its elements in any shape and order. So where it touches the same elements as a neighbour, both
 * shapes are cut into their common factors, and the map takes the neighbour's order. */
#include "exec/align.h"

enum { MOST_VIEWS = 4 }; /* of a map: three arguments and a result */

/* A dimension of a map, with the stride of each of its views. */
typedef struct {
    int64_t size, stride[MOST_VIEWS];
    int within; /* the neighbour's dimension that it is a factor of */
} factor;

static int view_count(const instruction *map) { return map->use_count + (map->map.fn == STEP_INDEX); }

static dim_order order_in_memory(const use *u) {
    const int64_t *stride = u->stride;
    return order_by_strides(as_ints(u->shape), &stride, 1);
}

/* A map's dimensions, from the fastest in the memory of `u` on, and merged where all its views allow. */
static int coarsest_factors(const use *u, factor *factors) {
    const instruction *map = u->owner;
    dim_order order = order_in_memory(u);
    int count = 0;
    for (int i = map->shape.count - 1; i >= 0; i--) {
        int dim = (unsigned char)order.dims[i];
        bool joins = count > 0;
        for (int v = 0; joins && v < view_count(map); v++)
            joins = map->uses[v].stride[dim] == factors[count - 1].stride[v] * factors[count - 1].size;
        if (!joins) {
            factors[count] = (factor){.size = 1};
            for (int v = 0; v < view_count(map); v++) factors[count].stride[v] = map->uses[v].stride[dim];
            count++;
        }
        factors[count - 1].size *= map->shape.items[dim];
    }
    return count;
}

/* Cuts them to fit the dimensions of `fixed`. Gives their number, or 0 if the two views are not of the same elements.
 */
static int common_factors(const use *moving, const use *fixed, factor *common) {
    factor own[TL_MAX_DIMS], *next = own;
    const factor *end = own + coarsest_factors(moving, own);
    dim_order order = order_in_memory(fixed);
    int count = 0;
    for (int i = fixed->shape->count - 1; i >= 0; i--) {
        int dim = (unsigned char)order.dims[i];
        for (int64_t size = fixed->shape->items[dim], stride = fixed->stride[dim]; size > 1; count++) {
            if (next == end || count == TL_MAX_DIMS || next->stride[moving - moving->owner->uses] != stride) return 0;
            int64_t part = min64(size, next->size);
            if (size % part != 0 || next->size % part != 0) return 0;
            common[count] = *next;
            common[count].size = part;
            common[count].within = dim;
            size /= part;
            stride *= part;
            next->size /= part;
            for (int v = 0; v < MOST_VIEWS; v++) next->stride[v] *= part;
            next += next->size == 1;
        }
    }
    return next == end ? count : 0;
}

static void insert(int64_t *items, int count, int at, int64_t item) {
    memmove(items + at + 1, items + at, (count - at) * sizeof *items);
    items[at] = item;
}

/* Makes two dimensions of one, for the views that step over `shape`. The second has the size `inner`. */
static void split_shape(instruction *it, dim_list *shape, int dim, int64_t inner) {
    int views = it->kind == DO_map ? view_count(it) : it->use_count;
    for (use *u = it->uses; u < it->uses + views; u++)
        if (u->shape == shape) insert(u->stride, shape->count, dim, u->stride[dim] * inner);
    insert(shape->items, shape->count++, dim, shape->items[dim] / inner);
    shape->items[dim + 1] = inner;
}

/* A reduce keeps its order of arithmetic, as the two stay together in it. */
static void split(instruction *it, int dim, int64_t inner) {
    if (it->kind == DO_reduce && dim < TL_MAX_DIMS) {
        uint32_t dims = it->reduce.dims, before = (1U << dim) - 1;
        if (!(dims >> dim & 1)) split_shape(it, &it->reduce.kept, dim - __builtin_popcount(dims & before), inner);
        it->reduce.dims = (dims & (2 * before + 1)) | (dims & ~before) << 1;
        dim_order old = it->reduce.order;
        for (int i = 0, count = 0; i < it->shape.count; i++) {
            if (old.dims[i] <= dim) it->reduce.order.dims[count++] = old.dims[i];
            if (old.dims[i] >= dim) it->reduce.order.dims[count++] = (int8_t)(old.dims[i] + 1);
        }
    }
    split_shape(it, &it->shape, dim, inner);
}

/* The dimension of an instruction that one of its view's stands for. */
static int own_dim(const use *u, int dim) {
    if (u->shape == &u->owner->shape) return dim;
    int found = 0;
    for (; found < TL_MAX_DIMS - 1; found++)
        if (!(u->owner->reduce.dims >> found & 1) && dim-- == 0) break;
    return found;
}

/* Gives the map of `moving` the shape and order of `fixed`, whose dimensions are split if need be. */
static bool align(const use *moving, const use *fixed) {
    factor common[TL_MAX_DIMS];
    instruction *map = moving->owner;
    int count = common_factors(moving, fixed, common), place = count;
    if (count == 0 || fixed->owner->shape.count + count - fixed->shape->count > TL_MAX_DIMS) return false;
    map->shape.count = count;
    for (int dim = fixed->shape->count - 1; dim >= 0; dim--) {
        for (const factor *f = common; f < common + count; f++) {
            if (f->within != dim) continue;
            if (f->size < fixed->shape->items[dim]) split(fixed->owner, own_dim(fixed, dim), f->size);
            map->shape.items[--place] = f->size;
            for (int v = 0; v < view_count(map); v++) map->uses[v].stride[place] = f->stride[v];
        }
    }
    return true;
}

static int fastest_dim(const use *u) { return (unsigned char)order_in_memory(u).dims[u->shape->count - 1]; }

/* A map that transposes is better off alone, as back ends have a way of their own to do that. */
static bool transposes(const use *read) {
    const instruction *it = read->owner;
    return it->kind == DO_map && fastest_dim(read) != fastest_dim(&it->uses[it->use_count - 1]);
}

bool is_large_transposition(const instruction *it) {
    enum { LARGE = 1 << 16 };
    return it->use_count == 2 && it->shape.count > 1 && it->uses[0].dtype == it->uses[1].dtype &&
           product(it->shape.items, it->shape.count) >= LARGE && it->uses[0].stride[fastest_dim(&it->uses[1])] > 1 &&
           it->uses[0].stride[fastest_dim(&it->uses[0])] == 1;
}

static bool is_neighbour(const use *u) { return u && u->owner->place.index >= 0 && is_fusable(u->owner); }

static bool could_align(const use *written, const use *read) {
    return written->dtype == read->dtype && !read->looks_up && !steps_alike(written, read) &&
           product(written->shape->items, written->shape->count) == product(read->shape->items, read->shape->count) &&
           !transposes(read);
}

static const use *first_reader(const instruction *map) {
    const use *read = map->uses[map->use_count - 1].next;
    while (read && (read->writes || !is_fusable(read->owner))) read = read->next;
    return is_neighbour(read) ? read : NULL;
}

/* A map follows the first map or reduce that reads its result. */
static bool follow_reader(instruction *map) {
    const use *written = &map->uses[map->use_count - 1], *read = first_reader(map);
    return read && could_align(written, read) && align(written, read);
}

static bool has_other_readers(const use *read) { return read->next || read->previous != read->writer; }

/* Failing that, it follows one whose result it reads. For that it leaves its reader only if it could save a store. */
static bool follow_writer(instruction *map) {
    const use *reads_end = map->uses + map->use_count - 1, *reader = first_reader(map);
    for (const use *read = map->uses; read < reads_end; read++)
        if (is_neighbour(read->writer) && steps_alike(read->writer, read)) return false;
    for (const use *read = map->uses; read < reads_end; read++)
        if (is_neighbour(read->writer) && !(reader && steps_alike(reads_end, reader) && has_other_readers(read)) &&
            could_align(read->writer, read) && align(read, read->writer))
            return true;
    return false;
}

/* A split may unsettle a pair that has been done, so this takes a few rounds. */
bool align_shapes(instruction *const *instructions, int count) {
    enum { ROUNDS = 3 };
    bool changed = true;
    int round = 0;
    for (; round < ROUNDS && changed; round++) {
        changed = false;
        for (int i = count - 1; i >= 0; i--)
            changed |= instructions[i]->kind == DO_map && follow_reader(instructions[i]);
        for (int i = 0; i < count; i++) changed |= instructions[i]->kind == DO_map && follow_writer(instructions[i]);
    }
    return round > 1;
}
