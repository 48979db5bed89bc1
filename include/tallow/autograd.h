/* Reverse-mode differentiation. While gradients are enabled, an op on a tensor that requires one records a node. */
#ifndef TALLOW_AUTOGRAD_H
#define TALLOW_AUTOGRAD_H

#include "tallow/base.h"

typedef struct tl_node tl_node;
typedef struct tl_hook tl_hook;

/* For the calling thread; on at first. The setter returns the previous state. */
TL_API bool tl_grad_enabled(void);
TL_API bool tl_set_grad_enabled(bool on);

/* As in PyTorch, a view that was taken with gradients off says what its base does, though it is a constant. */
TL_API bool tl_requires_grad(tl_tensor *t);
TL_API bool tl_is_leaf(tl_tensor *t);

/* Only for a leaf, and only a floating-point one can require a gradient. */
TL_API tl_status tl_set_requires_grad(tl_tensor *t, bool on);

/* The gradient that backward passes have added up, or TL_NONE. Setting TL_NONE clears it. */
TL_API tl_tensor *tl_grad(tl_tensor *t);
TL_API tl_status tl_set_grad(tl_tensor *t, tl_tensor *grad);

/* Makes a tensor that is not a leaf keep its gradient too. */
TL_API tl_status tl_retain_grad(tl_tensor *t);
TL_API bool tl_retains_grad(tl_tensor *t);

/* The tensor that t is a view of, or TL_NONE. */
TL_API tl_tensor *tl_base(tl_tensor *t);

/* How many times t's memory has been written in place. */
TL_API int64_t tl_write_count(const tl_tensor *t);

/* Counts a write that was made through a pointer, so that a gradient which needs the old values fails. */
TL_API tl_status tl_count_write(tl_tensor *t);

/* t's memory without its history. Writes through tl_untracked's result also go uncounted, so autograd cannot see them.
 */
TL_API tl_tensor *tl_detach(tl_tensor *t);
TL_API tl_tensor *tl_untracked(tl_tensor *t);
TL_API tl_tensor *tl_detach_(tl_tensor *t);

/* Makes t look at the memory, shape and dtype of `data`. Its history and its gradient stay. */
TL_API tl_status tl_set_data(tl_tensor *t, tl_tensor *data);

typedef struct tl_backward_options {
    bool retain_graph; /* keep the saved tensors for another pass */
    bool create_graph; /* record the pass itself, for gradients of gradients */
} tl_backward_options;

/* Adds the gradient of a one-element loss to that of every leaf behind it. */
TL_API tl_status tl_backward(tl_tensor *loss);

/* The general form. `seeds` holds a gradient for each output, or TL_NONE for 1. Unless `inputs` is empty, only they get
 * gradients. All the work has run, or on a GPU has been launched, on return. */
TL_API tl_status tl_backward_from(tl_tensors outputs, tl_tensors seeds, tl_tensors inputs, tl_backward_options options);

/* The same pass, but it returns the gradients of `inputs`, with TL_NONE for those that the outputs do not depend on. */
TL_API tl_tensors tl_gradients(tl_tensors outputs, tl_tensors seeds, tl_tensors inputs, tl_backward_options options);

/* Callbacks run outside any scope or call. Each has a context, which the library gives to `free_context`, unless that
 * is NULL, when it is done with it, or at once if the call that takes it fails. A callback fails with tl_fail. */

/* Is given a gradient, and may store one of its own in `replacement`, which the library then owns. */
typedef tl_status (*tl_hook_fn)(void *context, tl_tensor *value, tl_tensor **replacement);

typedef enum tl_hook_time {
    TL_HOOK_GRADIENT,   /* when t's gradient is complete */
    TL_HOOK_ACCUMULATED /* for a leaf, after the gradient has been added; the value is the leaf itself */
} tl_hook_time;

/* The hook stays until tl_hook_remove or the end of the graph. Free the handle, in either case, with tl_hook_free. */
TL_API tl_hook *tl_add_hook(tl_tensor *t, tl_hook_time when, tl_hook_fn fn, void *context,
                            void (*free_context)(void *));
TL_API void tl_hook_remove(tl_hook *hook);
TL_API void tl_hook_free(tl_hook *hook);

/* From now on the hook is given TL_NONE, which it may not replace, when only other results of its op get gradients. */
TL_API void tl_hook_tell_unused(tl_hook *hook);

/* For a garbage collector: calls `visit` on the contexts of the hooks that only t keeps alive, if the caller holds the
 * one reference to t. Stops at the first result that is not 0, and returns it. */
TL_API int tl_visit_hooks(tl_tensor *t, tl_hook_fn fn, int (*visit)(void *context, void *state), void *state);

/* A custom function's gradient. `grads` has TL_NONE for outputs that got no gradient. It stores in results[i] a tensor,
 * which the library then owns, or TL_NONE; only those with needs[i] are used. */
typedef tl_status (*tl_backward_fn)(void *context, tl_node *node, tl_tensors grads, const bool *needs,
                                    tl_tensor **results);

typedef struct tl_function {
    const char *name; /* is copied */
    tl_backward_fn backward;
    void *context;
    void (*free_context)(void *);
    tl_tensors inputs;  /* TL_NONE may stand for what is not a tensor */
    tl_tensors outputs; /* computed with gradients disabled; TL_NONE stands for what has no gradient */
    tl_tensors written; /* the inputs that were changed in place; each must be among the outputs */
    tl_tensors saved;   /* for tl_saved */
} tl_function;

/* Gives outputs the history of a custom function. Returns the tensors to use in their place. */
TL_API tl_tensors tl_record_function(const tl_function *function);

/* A saved tensor. Fails if it has been written since, or if a backward pass has freed it. */
TL_API tl_tensor *tl_saved(tl_node *node, int index);

/* Nodes are numbered as they are made, from 1 on. This is the next number. */
TL_API uint64_t tl_next_node_number(void);

/* The lowest number of a leaf behind t that can get a gradient from it, or UINT64_MAX. */
TL_API uint64_t tl_oldest_leaf(tl_tensor *t);

/* Whether an op on t would now be recorded. */
TL_API bool tl_is_tracked(tl_tensor *t);

/* The node that made t, or NULL for a leaf. Borrowed, like the next nodes, of which those of leaves have a tensor. */
TL_API tl_node *tl_grad_fn(tl_tensor *t);
TL_API int tl_output_number(tl_tensor *t);
TL_API tl_node *tl_node_retain(tl_node *node);
TL_API void tl_node_release(tl_node *node);
TL_API const char *tl_node_name(const tl_node *node);
TL_API int tl_node_input_count(const tl_node *node);
TL_API tl_node *tl_node_next(const tl_node *node, int input, int *output);
TL_API tl_tensor *tl_node_leaf(tl_node *node); /* a new reference, or TL_NONE */

/* Is given the gradients that a node got and those that it made, with TL_NONE where there is none. It may store in
 * replacements[i] a tensor, which the library then owns, or TL_NONE, to be sent on in place of made.items[i]. */
typedef tl_status (*tl_node_hook_fn)(void *context, tl_tensors got, tl_tensors made, tl_tensor **replacements);

/* The hook runs each time that the node has, which for a leaf's is when a gradient has been added. Its handle is like
 * tl_add_hook's. A prehook runs before the node, and `made` is the same as `got`, so it can replace those. */
TL_API tl_hook *tl_add_node_hook(tl_node *node, tl_node_hook_fn fn, void *context, void (*free_context)(void *));
TL_API tl_hook *tl_add_node_prehook(tl_node *node, tl_node_hook_fn fn, void *context, void (*free_context)(void *));

/* As tl_visit_hooks, for every context on a node that is freed by `free_context`. */
TL_API int tl_visit_node(tl_node *node, void (*free_context)(void *), int (*visit)(void *context, void *state),
                         void *state);

/* Zeros with the history of one of a node's outputs, to name that in a backward pass. */
TL_API tl_tensor *tl_node_output(tl_node *node, int output);

/* Which of its tensors a node saved: an input by its number, or an output by -1 less its number. TL_ABSENT if it is
 * neither, or nothing was saved there. */
TL_API int tl_saved_count(const tl_node *node);
TL_API int64_t tl_saved_role(const tl_node *node, int index);

/* The context of a custom function whose gradient is `backward`, else NULL. */
TL_API void *tl_node_context(const tl_node *node, tl_backward_fn backward);

/* Gives an op's node a context, once, which tl_node_context(node, NULL) returns. */
TL_API tl_status tl_set_node_context(tl_node *node, void *context, void (*free_context)(void *));

/* While set, the calling thread's nodes keep what `pack` makes of each saved tensor, and get it back from `unpack`.
 * Both return NULL on failure. NULL ends it; the struct is borrowed until then. */
typedef struct tl_save_hooks {
    void *(*pack)(void *context, tl_tensor *t);
    tl_tensor *(*unpack)(void *packed);
    void (*free_packed)(void *packed);
    void *context;
} tl_save_hooks;

TL_API void tl_set_save_hooks(const tl_save_hooks *hooks);

/* Anomaly detection, for the whole process. While `describe` is set, each node keeps the text that it returns, which
 * must come from malloc, and a backward pass that fails there shows it. With `check_nan`, a NaN in a gradient is a
 * failure. */
TL_API void tl_set_anomaly_detection(char *(*describe)(void), bool check_nan);

#endif
