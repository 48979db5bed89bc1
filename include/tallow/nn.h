/* Layers for C programs. They start from the values that PyTorch's would after the same seed, on the default device,
 * and their tensors have PyTorch's names.
 *
 * A module is for one thread at a time. Like a tensor, a NULL one makes a call fail with the earlier message. */
#ifndef TALLOW_NN_H
#define TALLOW_NN_H

#include "tallow/base.h"

typedef struct tl_module tl_module;

TL_API tl_module *tl_linear_new(int64_t in_features, int64_t out_features, bool bias);
TL_API tl_module *tl_conv2d_new(int64_t in_channels, int64_t out_channels, int64_t kernel, int64_t stride,
                                int64_t padding, bool bias);
TL_API tl_module *tl_embedding_new(int64_t count, int64_t features);

/* Batch norm takes (batch, channels, ...), and layer norm works on the last dimension. */
TL_API tl_module *tl_batch_norm_new(int64_t channels);
TL_API tl_module *tl_layer_norm_new(int64_t features);

/* The windows do not overlap. */
TL_API tl_module *tl_max_pool2d_new(int64_t kernel);
TL_API tl_module *tl_dropout_new(double p);

/* Keeps the first dimension and joins the rest. */
TL_API tl_module *tl_flatten_new(void);

/* A layer that applies a function, such as tl_relu. The function runs inside a scope. */
TL_API tl_module *tl_activation_new(tl_tensor *(*function)(tl_tensor *));

/* Applies layers in turn. It is built by tl_sequential_add, which gives it the layer, even on failure. A failure
 * sticks: every later use of the sequence reports it, so there is no need to check each addition. Layers draw their
 * values when they are made, and C leaves the order of arguments open, which is why they are added one a statement. */
TL_API tl_module *tl_sequential_new(void);
TL_API tl_status tl_sequential_add(tl_module *sequence, tl_module *layer);

/* Frees a module and the layers that it holds. Takes NULL too. */
TL_API void tl_module_free(tl_module *module);

TL_API tl_tensor *tl_module_forward(tl_module *module, tl_tensor *x);

/* The tensors that are learned, in PyTorch's order. */
TL_API tl_tensors tl_module_parameters(tl_module *module);

/* Dropout and batch norm act one way in training, in which a module starts, and another way outside it. */
TL_API tl_status tl_module_train(tl_module *module, bool training);

/* Moves the tensors, and converts the floating-point ones; an AUTO device or dtype stays. Gradients are dropped. Do it
 * before an optimizer's first step. */
TL_API tl_status tl_module_to(tl_module *module, tl_device device, tl_dtype dtype);

/* The state_dict as a safetensors file. Loading changes nothing unless the file has just these names and shapes. */
TL_API tl_status tl_module_save(tl_module *module, const char *path);
TL_API tl_status tl_module_load(tl_module *module, const char *path);

#endif
