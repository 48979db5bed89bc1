/* The life of a module, and sequences of them. */
#include "nn/module.h"

#include <stdlib.h>
#include <string.h>

tl_module *module_new(tl_module model, tl_tensors tensors) {
    for (int i = 0; i < SLOT_COUNT; i++) {
        tl_tensor *t = model.tensors[i] = i < tensors.count ? tensors.items[i] : TL_NONE;
        if (!t || (given(t) && i < RUNNING_MEAN && tl_set_requires_grad(t, true) != TL_OK)) return NULL;
    }
    tl_module *module = malloc(sizeof *module);
    if (!module) return fail_no_memory(sizeof *module), NULL;
    *module = model;
    module->training = true;
    for (int i = 0; i < SLOT_COUNT; i++) tl_retain(module->tensors[i]);
    return module;
}

void tl_module_free(tl_module *module) {
    if (!module) return;
    for (tl_module *layer = module->first, *next; layer; layer = next) {
        next = layer->next;
        tl_module_free(layer);
    }
    for (int i = 0; i < SLOT_COUNT; i++) tl_release(module->tensors[i]);
    free(module->message);
    free(module);
}

tl_status module_check(const tl_module *module) {
    if (!module) return tl_last_status() != TL_OK ? tl_last_status() : tl_fail(TL_ERR_TYPE, "the module is NULL");
    if (module->failure == TL_OK) return TL_OK;
    return tl_fail(module->failure, "%s", module->message ? module->message : "a layer could not be added");
}

tl_tensor *tl_module_forward(tl_module *module, tl_tensor *x) {
    RETURNS(tl_tensor *);
    CHECK(module_check(module));
    NEED(op_accepts(TL_TENSORS(x)));
    int64_t mark = scope_open();
    return scope_close(mark, module->forward(module, x));
}

tl_status tl_module_train(tl_module *module, bool training) {
    TRY(module_check(module));
    module->training = training;
    for (tl_module *layer = module->first; layer; layer = layer->next) TRY(tl_module_train(layer, training));
    return TL_OK;
}

/* Each value is dropped as soon as the next is made, so that fusion need not write it. */
static tl_tensor *in_turn(tl_module *sequence, tl_tensor *x) {
    tl_retain(x);
    for (tl_module *layer = sequence->first; layer && x; layer = layer->next) {
        int64_t mark = scope_open();
        tl_tensor *y = tl_retain(layer->forward(layer, scope_adopt(x)));
        scope_close(mark, NULL);
        x = y;
    }
    return scope_adopt(x);
}

tl_module *tl_sequential_new(void) { return module_new((tl_module){.forward = in_turn}, (tl_tensors){0}); }

static bool holds(const tl_module *outer, const tl_module *inner) {
    while (inner && inner != outer) inner = inner->parent;
    return inner != NULL;
}

static tl_status append(tl_module *sequence, tl_module *layer) {
    if (layer && (layer->parent || holds(layer, sequence)))
        return tl_fail(TL_ERR_ARGUMENT, "Sequential: a layer can be held only once, and cannot hold itself");
    tl_status status = module_check(sequence);
    if (status == TL_OK) status = module_check(layer);
    if (status == TL_OK && sequence->forward != in_turn)
        status = tl_fail(TL_ERR_TYPE, "Sequential: layers can be added only to what tl_sequential_new made");
    if (status != TL_OK) return tl_module_free(layer), status;
    tl_module **end = &sequence->first;
    while (*end) end = &(*end)->next;
    *end = layer;
    if (layer) layer->parent = sequence;
    return TL_OK;
}

tl_status tl_sequential_add(tl_module *sequence, tl_module *layer) {
    tl_status status = append(sequence, layer);
    for (; status != TL_OK && sequence && sequence->failure == TL_OK; sequence = sequence->parent) {
        sequence->failure = status;
        sequence->message = strdup(tl_last_error());
    }
    return status;
}
