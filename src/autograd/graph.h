/* The graph of nodes that ops record. Nothing in this folder knows a particular op.
 *
 * Nodes own the nodes behind them. Of the tensors that have a history they own only leaves, and what a custom function
 * saves, so the graph has no cycles unless a leaf holds a result of its own, as a gradient with a graph is. */
#ifndef TALLOW_AUTOGRAD_GRAPH_H
#define TALLOW_AUTOGRAD_GRAPH_H

#include "core/tensor.h"
#include "tallow/autograd.h"

/* What a gradient rule is told. */
typedef struct {
    tl_node *node;
    const bool *needs;       /* for each input */
    tl_tensor *const *grads; /* for each output; TL_NONE where there is none */
    const void *attrs;       /* the copy that ATTRS made */
} backward;

/* Stores each needed input's gradient in d; g is the first output's. The engine gives a rule its scope, sums over
 * broadcast dimensions and casts. A needed slot left NULL is a failure; TL_NONE means no gradient. Rules are written in
 * ops, so they have gradients themselves. */
typedef void (*grad_rule)(const backward *b, tl_tensor *g, tl_tensor **d);

typedef struct {
    tl_node *node; /* NULL if no gradient flows here */
    int output;
} edge;

struct tl_hook {
    atomic_int refs;
    tl_hook_time when; /* for one on a node: TL_HOOK_GRADIENT before it runs, and TL_HOOK_ACCUMULATED after */
    union {            /* NULL once removed */
        tl_hook_fn fn;
        tl_node_hook_fn node_fn;
    };
    void *context;
    void (*free_context)(void *);
    tl_hook *next;
    bool is_told_unused;
};

typedef struct {
    tl_dtype dtype;
    tl_device device;
    tl_hook *hooks;
    tl_tensor *keeper;        /* weak: the tensor that adds this gradient to its own; guarded by the graph's lock */
    struct tangent *tangents; /* of forward mode; guarded by the graph's lock */
    uint32_t mapped_at[TL_MAX_LEVELS]; /* the levels of vmap across which the value differs, up to the first 0 */
    dim_list size;
} node_output;

typedef struct {
    tl_tensor *value;    /* an alias with no history; TL_NONE if nothing was saved, NULL if it is packed or freed */
    tl_tensor *original; /* the tensor itself, if it is a leaf or a custom function saved it; else NULL */
    edge source;         /* for one of the node's own outputs, `node` is NULL and `own` is set */
    bool own;
    int input; /* which of the node's inputs it is, or -1 */
    unsigned version;
    void *packed;
    tl_tensor *(*unpack)(void *);
    void (*free_packed)(void *);
} saved_tensor;

/* A leaf's node has no inputs, and its one output's keeper is the leaf. */
struct tl_node {
    atomic_int refs;
    size_t bytes;
    uint64_t sequence;    /* above that of every node behind it */
    uint64_t oldest_leaf; /* the lowest sequence of a leaf behind it; NO_LEAF if it only holds tangents */
    const char *name;
    grad_rule rule;
    tl_backward_fn custom; /* instead of `rule` */
    void *context;
    void (*free_context)(void *);
    tl_hook *hooks; /* on the node as a whole */
    char *note;     /* from anomaly detection */
    int input_count, output_count, saved_count;
    edge *inputs;
    tl_tensor **leaves; /* for each input, the tensor if it is a leaf, which lives while it can get a gradient */
    node_output *outputs;
    saved_tensor *saved;
    void *attrs;
    tl_node *next_to_free;
};

#define NO_LEAF UINT64_MAX

static inline bool is_leaf_node(const tl_node *node) { return !node->rule && !node->custom; }

typedef struct {
    grad_rule rule;
    tl_tensors inputs, saved;
    const void *attrs;
    size_t attr_bytes;
} node_spec;

/* What this thread records: for backward passes, and for each level of forward mode that has its bit. */
typedef struct {
    bool backward;
    unsigned forward;
} recording;

recording current_recording(void);
recording stop_recording(void); /* returns what it was */
void resume_recording(const recording *was);

/* Whether ops may be differentiated in either mode. A rule must then take its composed form. */
bool is_recording(void);

/* Whether a backward pass can go through t. */
bool takes_grad(tl_tensor *t);

/* Whether t takes a gradient, or has a tangent that is being passed on. */
bool needs_grad(tl_tensor *t);

/* Whether an op on these tensors would record a node. */
bool is_recorded(tl_tensors inputs);

/* Gives new tensors the history of a node, if any input needs a gradient. Integer outputs get none. */
tl_status record_node(tl_tensors outputs, const node_spec *how);

/* The same whether or not anything needs a gradient. The node is the caller's to release. */
tl_node *node_new(tl_tensors outputs, const node_spec *how);

/* The sequence number that the next node will have. */
uint64_t next_sequence(void);

/* Where t's gradient goes. Borrowed. A view whose base has been written in place gets a new history here. */
edge edge_of(tl_tensor *t);

/* Replaces t's history. A gradient that t retains follows it; hooks stay with the old value. */
void set_history(tl_tensor *t, edge source);

void free_saved(tl_node *node);

/* Makes a node that has saved its own result keep `holder`, which has the same values, instead. */
tl_status move_saved_result(tl_tensor *result, tl_tensor *holder);

/* Guards keepers, lists of hooks, and the `grad` of every tensor. Nothing is called while it is held. */
void graph_lock(void);
void graph_unlock(void);

/* A new reference to the tensor that keeps an output's gradient, or NULL. */
tl_tensor *keeper_of(node_output *output);

/* Runs the hooks of one time. `value` is an owned reference, which they may replace, or TL_NONE. */
tl_status run_hooks(node_output *output, tl_hook_time when, tl_tensor **value);

/* Runs the hooks on a node, which may replace its results. The open scope owns those. */
tl_status run_node_hooks(tl_node *node, tl_tensor *const *grads, const bool *needs, tl_tensor **results);
tl_status run_prehooks(tl_node *node, tl_tensor **grads); /* the gradients are owned references */
bool has_hooks(const node_output *output);
void free_hooks(tl_hook *first);

bool checks_for_nan(void);

/* Views */

enum {
    NOT_A_VIEW,
    TRACKED_VIEW,
    VIEW_WITHOUT_GRAD, /* taken while gradients were disabled */
    CUSTOM_VIEW,       /* a custom function's output that shares memory with an input */
};

/* Makes `view`, a new tensor over x's storage, follow x's base. */
void link_view(tl_tensor *view, tl_tensor *x);
void unlink_view(tl_tensor *view);

/* The base whose history an in-place write to t changes, or NULL. */
tl_tensor *live_base(const tl_tensor *t);

/* Fails if t may not be written in place; `with_grad` says that what is written needs a gradient. */
tl_status check_writable(tl_tensor *t, bool with_grad);

/* After t has been written in place: its values now have the history of `value`. */
tl_status rebase_history(tl_tensor *t, tl_tensor *value);

/* The few ops that the graph itself needs. src/ops defines them. */
typedef struct {
    tl_tensor *(*add)(tl_tensor *, tl_tensor *);
    tl_tensor *(*add_in_place)(tl_tensor *, tl_tensor *);
    tl_tensor *(*fit)(tl_tensor *grad, tl_ints size, tl_dtype, tl_device); /* sums over broadcasts, and casts */
    tl_tensor *(*copy_like)(tl_tensor *grad, tl_tensor *model);
    tl_status (*has_nan)(tl_tensor *, bool *found);
    tl_tensor *(*view_of)(tl_tensor *base, const tl_tensor *view); /* the view again, with a history from base's */
    tl_tensor *(*with_view_replaced)(tl_tensor *base, const tl_tensor *view, tl_tensor *value); /* history alone */
    tl_tensor *(*sum_over_level)(tl_tensor *, map_level);
} graph_op_table;

extern const graph_op_table graph_ops;

#endif
