/* A module's tensors as one list: for optimizers, for moving, and for checkpoints. */
#include <stdio.h>
#include <string.h>

#include "nn/module.h"

static const char *const SLOT_NAMES[SLOT_COUNT] = {"weight", "bias", "running_mean", "running_var",
                                                   "num_batches_tracked"};

/* Borrowed from the module, in lists that last as long as the scope. */
typedef struct {
    int64_t count;
    tl_tensor **tensors;
    const char **names;
} state;

static int64_t count_modules(const tl_module *module) {
    int64_t count = 1;
    for (const tl_module *layer = module->first; layer; layer = layer->next) count += count_modules(layer);
    return count;
}

static const char *joined(const char *prefix, const char *name) {
    size_t bytes = strlen(prefix) + strlen(name) + 1;
    char *text = scope_alloc(1, bytes);
    if (text) snprintf(text, bytes, "%s%s", prefix, name);
    return text;
}

static tl_status gather(const tl_module *module, const char *prefix, int slots, state *s) {
    if (!prefix) return TL_ERR_MEMORY;
    for (int i = 0; i < slots; i++) {
        if (!given(module->tensors[i])) continue;
        s->tensors[s->count] = module->tensors[i];
        if (!(s->names[s->count++] = joined(prefix, SLOT_NAMES[i]))) return TL_ERR_MEMORY;
    }
    int position = 0;
    for (const tl_module *layer = module->first; layer; layer = layer->next)
        TRY(gather(layer, joined(prefix, format_text("%d.", position++)), slots, s));
    return TL_OK;
}

/* Lists the first `slots` tensors of each layer. */
static tl_status state_of(const tl_module *module, int slots, state *s) {
    TRY(module_check(module));
    int64_t room = count_modules(module) * slots;
    *s = (state){0, new_list(room), (const char **)scope_alloc(room, sizeof(char *))};
    return s->tensors && s->names ? gather(module, "", slots, s) : TL_ERR_MEMORY;
}

tl_tensors tl_module_parameters(tl_module *module) {
    OP_RETURNING(tl_tensors, "parameters", NO_TENSORS);
    state s;
    CHECK(state_of(module, RUNNING_MEAN, &s));
    return RESULT(((tl_tensors){s.count, s.tensors}));
}

tl_status tl_module_to(tl_module *module, tl_device device, tl_dtype dtype) {
    OP_RETURNING(tl_status, "to", NO_TENSORS);
    NO_GRAD;
    state s;
    CHECK(state_of(module, SLOT_COUNT, &s));
    REQUIRE(dtype == TL_DTYPE_AUTO || tl_dtype_is_floating(dtype), TL_ERR_TYPE, "expected a floating-point dtype");
    tl_tensor **moved = new_list(s.count);
    NEED(moved);
    for (int64_t i = 0; i < s.count; i++) {
        tl_tensor *t = s.tensors[i];
        NEED(moved[i] = tl_to(t, device, is_floating(t->dtype) ? dtype : TL_DTYPE_AUTO, false, TL_PRESERVE_FORMAT));
    }
    for (int64_t i = 0; i < s.count; i++) {
        CHECK(tl_set_grad(s.tensors[i], TL_NONE));
        if (moved[i] != s.tensors[i]) CHECK(tl_set_data(s.tensors[i], moved[i]));
    }
    return RESULT(TL_OK);
}

tl_status tl_module_save(tl_module *module, const char *path) {
    OP_RETURNING(tl_status, "save", NO_TENSORS);
    state s;
    CHECK(state_of(module, SLOT_COUNT, &s));
    return RESULT(tl_safetensors_save(path, s.names, (tl_tensors){s.count, s.tensors}, TL_NO_METADATA));
}

static void close_file(tl_safetensors **file) { tl_safetensors_close(*file); }

tl_status tl_module_load(tl_module *module, const char *path) {
    OP_RETURNING(tl_status, "load", NO_TENSORS);
    NO_GRAD;
    state s;
    CHECK(state_of(module, SLOT_COUNT, &s));
    __attribute__((cleanup(close_file))) tl_safetensors *file = tl_safetensors_open(path);
    tl_tensor **stored = new_list(s.count);
    NEED(file && stored);
    for (int64_t i = 0; i < s.count; i++) {
        NEED(stored[i] = tl_cast(tl_safetensors_read(file, s.names[i], (tl_device){TL_CPU, 0}), s.tensors[i]->dtype));
        tl_ints found = tl_sizes(stored[i]), wanted = tl_sizes(s.tensors[i]);
        REQUIRE(found.count == wanted.count && !memcmp(found.items, wanted.items, found.count * sizeof(int64_t)),
                TL_ERR_SHAPE, "%s is %s in the file, but %s in the module", s.names[i], ints_str(found),
                ints_str(wanted));
    }
    REQUIRE(tl_safetensors_count(file) == s.count, TL_ERR_VALUE,
            "the file has %" PRId64 " tensors, but the module only %" PRId64, tl_safetensors_count(file), s.count);
    for (int64_t i = 0; i < s.count; i++) NEED(tl_copy_(s.tensors[i], stored[i]));
    return RESULT(TL_OK);
}
