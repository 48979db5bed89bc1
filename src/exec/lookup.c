#include "exec/lookup.h"

#include "exec/copies.h"
#include "exec/map.h"
#include "exec/primitive.h"

/* Less is over before a second launch could begin, and shorter rows waste most of each line of the cache. */
enum { FEWEST_ELEMENTS = 1 << 18, SHORTEST_ROW = 16 };

bool suits_lookup(const tl_tensor *out, const tl_tensor *table, const indexing *how) {
    const tl_backend *backend = table->storage->backend;
    const tl_tensor *indices = how->count == 1 ? how->indices[0] : NULL;
    if (!backend || !backend->looks_up || !indices || numel(out) < FEWEST_ELEMENTS || numel(table) == 0) return false;
    int last = out->ndim - 1, own = indices->ndim - 1;
    return has_arithmetic(table->dtype) && !has_copies(table) && !has_copies(indices) &&
           out->size[last] >= SHORTEST_ROW && (own < 0 || indices->size[own] == 1 || indices->stride[own] == 0);
}

tl_status push_lookup(tl_tensor *out, tl_tensor *table, const indexing *how) {
    LOCK(q, queue_of(table->device));
    TRY(prepare(q, TL_TENSORS(table, how->indices[0], out)));
    instruction *it = instruction_new(DO_map, 3, 0);
    if (!it) return TL_ERR_MEMORY;
    location at = locate(table);
    int dim = how->dims[0];
    drop_unit_dims(&it->shape, sizes(out));
    it->map.fn = STEP_LOAD;
    it->map.constants[LOOKUP_BOUND].integer = table->size[dim];
    it->map.constants[LOOKUP_STRIDE].integer = at.stride[dim];
    it->map.constants[LOOKUP_RULES].integer = lookup_rules(how->wrap, dim, how->bad_index);

    use *rows = &it->uses[it->use_count++];
    *rows = (use){table->storage, .looks_up = true, .dtype = table->dtype, .offset = at.offset, .shape = &it->shape};
    for (int i = 0, kept = 0; i < out->ndim; i++)
        if (out->size[i] != 1) rows->stride[kept++] = how->follows[i] < 0 ? 0 : at.stride[how->follows[i]];
    add_use(it, how->indices[0], sizes(out), &it->shape)->looks_up = true;
    use *written = add_use(it, out, sizes(out), &it->shape);
    written->writes = written->creates = true;
    return queue_push(q, it);
}
