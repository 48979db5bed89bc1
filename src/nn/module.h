/* What a layer is made of. Every module is this one struct: a layer uses the tensors, and a sequence the links. */
#ifndef TALLOW_NN_MODULE_H
#define TALLOW_NN_MODULE_H

#include "ops/op.h"

/* In the order of a state_dict. Those before RUNNING_MEAN are learned. */
typedef enum { WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VAR, BATCHES_TRACKED, SLOT_COUNT } slot;

struct tl_module {
    tl_tensor *(*forward)(tl_module *self, tl_tensor *x); /* runs inside a scope */
    tl_tensor *tensors[SLOT_COUNT];                       /* TL_NONE where the layer has none */
    int64_t kernel, stride, padding;
    double p;
    tl_tensor *(*function)(tl_tensor *);
    bool training;

    tl_module *parent, *first, *next; /* `first` is the first layer held, and `next` the following one in the parent */
    tl_status failure;
    char *message;
};

/* A module like `model`, with references of its own to `tensors`, which fill the first slots. NULL if one is NULL. */
tl_module *module_new(tl_module model, tl_tensors tensors);

/* Fails for NULL, and for a sequence to which an addition has failed. */
tl_status module_check(const tl_module *module);

#endif
