#include "exec/company.h"

/* An operand of a pass, with the shape that it steps over. */
typedef struct {
    const operand_home *home;
    const operand *view;
    const map_args *over;
    int row_dims;
} access;

static access access_of(fused_pass *pass, int side, int k) {
    const map_args *over = side_of_pass(pass, side);
    return (access){&pass->homes[side][k], &over->operands[k], over, side == FRONT ? pass->args.row_dims : over->ndim};
}

/* Whether `safe` holds wherever the next pass and a held one share a storage that either writes. If `depends` is not
 * NULL, it is set if there is such a storage. */
static bool all_shared_are(bool (*safe)(access, access), held_passes held, fused_pass *next, bool *depends) {
    FOR_EACH_OPERAND(side, k, next) {
        access later = access_of(next, side, k);
        for (int i = 0; later.home->storage && later.home->storage->in_batch && i < held.count; i++) {
            FOR_EACH_OPERAND(other_side, j, held.items[i]) {
                access earlier = access_of(held.items[i], other_side, j);
                if (earlier.home->storage != later.home->storage) continue;
                if (!earlier.home->written && !later.home->written) continue;
                if (earlier.home->looked_up || later.home->looked_up || !safe(earlier, later)) return false;
                if (depends) *depends = true;
            }
        }
    }
    return true;
}

/* Phases */

/* Sizes and strides in turn, of the dimensions from `first` to `end`, merged as far as this one view allows. */
typedef struct {
    int count;
    int64_t items[2 * TL_MAX_DIMS];
} stepping;

static stepping stepping_of(access a, int first, int end, bool keeps_repeats) {
    stepping s = {0};
    for (int d = first; d < end; d++) {
        int64_t size = a.over->size[d], stride = a.view->stride[d];
        if (size == 1 || (stride == 0 && !keeps_repeats)) continue;
        if (s.count > 0 && s.items[s.count - 1] == stride * size) {
            s.count -= 2;
            size *= s.items[s.count];
        }
        s.items[s.count++] = size;
        s.items[s.count++] = stride;
    }
    return s;
}

static bool same_stepping(stepping a, stepping b) {
    return same_ints((tl_ints){a.count, a.items}, (tl_ints){b.count, b.items});
}

/* Whether each row touches the same elements through both, which are then no other row's. */
static bool stays_in_its_row(access a, access b) {
    return a.home->offset == b.home->offset && a.view->dtype == b.view->dtype &&
           same_stepping(stepping_of(a, 0, a.row_dims, true), stepping_of(b, 0, b.row_dims, true)) &&
           same_stepping(stepping_of(a, a.row_dims, a.over->ndim, false),
                         stepping_of(b, b.row_dims, b.over->ndim, false));
}

static bool reduces_rows(const reduce_args *args) { return args->reduction_count > 0 && args->along_rows; }

static void cut_into_rows(reduce_args *map, int64_t rows) {
    map->rows = 1;
    for (map->row_dims = 0; map->rows < rows && map->row_dims < map->front.ndim; map->row_dims++)
        map->rows *= map->front.size[map->row_dims];
    map->columns = product(map->front.size + map->row_dims, map->front.ndim - map->row_dims);
    map->along_rows = true;
}

bool is_next_phase(held_passes held, fused_pass *next) {
    const reduce_args *first = &held.items[0]->args;
    if (!reduces_rows(first)) return false;
    if (next->args.reduction_count == 0) cut_into_rows(&next->args, first->rows);
    bool depends = false;
    return next->args.along_rows && next->args.rows == first->rows && next->args.columns == first->columns &&
           all_shared_are(stays_in_its_row, held, next, &depends) && depends;
}

/* Those that hold one value for each row are alike however long the row, as a back's operands have no columns. */
static stepping columns_of(access a) {
    stepping moves = stepping_of(a, a.row_dims, a.over->ndim, false);
    return moves.count ? stepping_of(a, a.row_dims, a.over->ndim, true) : moves;
}

/* What all rows share stays in the cache anyway. */
static bool are_twins(access a, access b) {
    if (a.home->looked_up || b.home->looked_up) return false;
    if (!a.view->data || a.view->data != b.view->data || a.view->dtype != b.view->dtype) return false;
    if (product(a.over->size, a.row_dims) > 1 && stepping_of(a, 0, a.row_dims, false).count == 0) return false;
    return same_stepping(stepping_of(a, 0, a.row_dims, true), stepping_of(b, 0, b.row_dims, true)) &&
           same_stepping(columns_of(a), columns_of(b));
}

/* The batch's hold is all that keeps it. */
static bool is_fleeting(const operand_home *home) {
    return home->written && home->storage->pending == 1 && storage_views(home->storage) == 0 &&
           !is_watched(home->storage);
}

static operand_link *earlier_twin(held_passes earlier, access later) {
    for (int i = 0; i < earlier.count; i++) {
        FOR_EACH_OPERAND(side, k, earlier.items[i])
        if (are_twins(access_of(earlier.items[i], side, k), later)) return &earlier.items[i]->args.links[side][k];
    }
    return NULL;
}

void link_phases(held_passes held) {
    uint8_t names = 0;
    for (int i = 0; i < held.count; i++) {
        FOR_EACH_OPERAND(side, k, held.items[i]) {
            access own = access_of(held.items[i], side, k);
            operand_link *twin = earlier_twin((held_passes){i, held.items}, own);
            if (twin && !twin->name) twin->name = ++names;
            held.items[i]->args.links[side][k] = (operand_link){twin ? twin->name : 0, is_fleeting(own.home)};
        }
    }
}

/* Lists */

static bool could_be_listed(const reduce_args *args) {
    bool is_flat =
        args->reduction_count ? reduces_rows(args) && args->rows == 1 && args->front.ndim == 2 : args->front.ndim == 1;
    return is_flat && args->front.operand_count + args->back.operand_count <= MAX_LISTED_OPERANDS;
}

static bool same_program(const map_args *a, const map_args *b) {
    if (a->code.count != b->code.count || a->operand_count != b->operand_count) return false;
    if (memcmp(a->code.steps, b->code.steps, a->code.count * sizeof(step)) != 0) return false;
    for (int k = 0; k < a->constant_count; k++)
        if (a->constants[k].integer != b->constants[k].integer) return false;
    for (int k = 0; k < a->operand_count; k++)
        if (a->operands[k].stride[a->ndim - 1] != b->operands[k].stride[a->ndim - 1]) return false;
    return true;
}

static int64_t end_in_bytes(access a) {
    return (a.home->offset + span((tl_ints){a.over->ndim, a.over->size}, a.view->stride)) * itemsize(a.view->dtype);
}

static bool lie_apart(access a, access b) {
    return end_in_bytes(a) <= b.home->offset * itemsize(b.view->dtype) ||
           end_in_bytes(b) <= a.home->offset * itemsize(a.view->dtype);
}

bool is_next_item(held_passes held, fused_pass *next) {
    const reduce_args *a = &held.items[0]->args, *b = &next->args;
    return could_be_listed(a) && could_be_listed(b) && a->reduction_count == b->reduction_count &&
           memcmp(a->reductions, b->reductions, a->reduction_count * sizeof(reduced_step)) == 0 &&
           same_program(&a->front, &b->front) && same_program(&a->back, &b->back) &&
           all_shared_are(lie_apart, held, next, NULL);
}

bool could_have_company(const fused_pass *pass) { return reduces_rows(&pass->args) || could_be_listed(&pass->args); }

/* Epilogues */

static bool is_input(const held_product *p, const tl_storage *storage) {
    return storage == p->inputs[0] || storage == p->inputs[1] || storage == p->inputs[2];
}

int epilogue_operand(const held_product *p, fused_pass *next) {
    const map_args *map = &next->args.front;
    tl_ints size = {map->ndim, map->size};
    if (next->args.reduction_count > 0 || product(map->size, map->ndim) != p->args.batch * p->args.m * p->args.n)
        return -1;
    int found = -1;
    for (int k = 0; k < map->operand_count; k++) {
        const operand_home *home = &next->homes[FRONT][k];
        if (home->written && is_input(p, home->storage)) return -1;
        if (home->storage != p->result) continue;
        bool is_whole =
            !home->looked_up && (char *)p->result->data + home->offset * itemsize(p->args.dtype) == p->args.out &&
            map->operands[k].dtype == p->args.dtype && is_dense_in(size, map->operands[k].stride, row_major_order());
        if (!is_whole) return -1;
        found = k;
    }
    return found;
}
