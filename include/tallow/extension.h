/* For extensions: ops that they register for Python to call, and the library's threads. */
#ifndef TALLOW_EXTENSION_H
#define TALLOW_EXTENSION_H

#include "tallow/base.h"

typedef enum tl_value_kind {
    TL_VALUE_NONE,
    TL_VALUE_TENSOR,
    TL_VALUE_BOOL,
    TL_VALUE_INTEGER,
    TL_VALUE_REAL,
    TL_VALUE_TEXT,
    TL_VALUE_DTYPE,
    TL_VALUE_DEVICE,
    TL_VALUE_LIST,
    TL_VALUE_TUPLE,
} tl_value_kind;

/* An argument or a result of a registered op. All that it points to is borrowed. */
typedef struct tl_value {
    tl_value_kind kind;
    int64_t count; /* of a list's or a tuple's items, or of a text's bytes */
    union {
        tl_tensor *tensor;
        int64_t integer; /* a bool or a dtype too */
        double real;
        const char *text;
        tl_device device;
        const struct tl_value *items;
    };
} tl_value;

/* A kernel is given a tuple of arguments, and shows its result to `receive`, once. It fails with tl_fail. */
typedef void (*tl_receive_fn)(void *receiver, const tl_value *result);
typedef tl_status (*tl_kernel_fn)(void *context, const tl_value *arguments, tl_receive_fn receive, void *receiver);

/* Defines an op, gives it a kernel, or both. */
typedef struct tl_registration {
    const char *name;    /* "space::name" or "space::name.overload" */
    const char *schema;  /* such as "(Tensor x, float by=2) -> Tensor", or NULL if another registration has it */
    const char *key;     /* "CPU", "CUDA", "Autograd" or another that tallow.library knows */
    tl_kernel_fn kernel; /* or NULL */
    void *context;
    struct tl_registration *next; /* the library's */
} tl_registration;

/* The registration and its texts must last as long as the process. Python then finds the op in tallow.ops. */
TL_API void tl_register(tl_registration *registration);

/* The registration that was made after `previous`, or for NULL the first. NULL if there is none. */
TL_API const tl_registration *tl_next_registration(const tl_registration *previous);

/* Runs tasks 0 .. count - 1 on the library's threads, the caller's among them, and returns when all are done. `thread`
 * is below tl_num_threads. Inside a task, the caller runs them all. */
TL_API void tl_parallel_for(int64_t count, void (*run)(void *context, int64_t task, int thread), void *context);

/* Whether any other tensor or lease looks at t's storage. */
TL_API bool tl_storage_is_shared(const tl_tensor *t);

#endif
