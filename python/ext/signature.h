/* The tables that generate.py writes from signatures/, and the one function that calls an op by them. */
#ifndef TALLOW_PYTHON_SIGNATURE_H
#define TALLOW_PYTHON_SIGNATURE_H

#include "binding.h"

enum { MAX_PARAMETERS = 24 };

typedef enum {
    TAKES_TENSOR,
    TAKES_OPERAND,
    TAKES_NUMBER,
    TAKES_TENSORS,
    TAKES_INDICES,
    TAKES_INT,
    TAKES_INTS,
    TAKES_FLOAT,
    TAKES_FLOATS,
    TAKES_BOOL,
    TAKES_STR,
    TAKES_DTYPE,
    TAKES_DEVICE,
    TAKES_FORMAT,
    TAKES_LAYOUT,
    TAKES_HANDLE,
} parameter_type;

typedef struct {
    const char *name;
    const char *fallback;    /* the default as Python source, or NULL */
    const char *handle_type; /* for TAKES_HANDLE */
    uint8_t type;
    bool optional;                           /* it takes None */
    PyObject *interned_name, *default_value; /* made at first use */
} parameter;

typedef struct {
    int count;
    const double *items;
} float_list;

typedef union {
    tl_tensor *tensor;
    tl_tensors tensors;
    tl_pair pair;
    int64_t integer;
    tl_ints ints;
    double real;
    float_list floats;
    bool flag;
    const char *text;
    tl_dtype dtype;
    tl_device device;
    tl_memory_format format;
    tl_status status;
    void *handle;
} value;

typedef enum {
    GIVES_TENSOR,
    GIVES_TENSORS,
    GIVES_PAIR,
    GIVES_STATUS,
    GIVES_NOTHING,
    GIVES_BOOL,
    GIVES_INT,
    GIVES_INTS,
    GIVES_SIZE,
    GIVES_FLOAT,
    GIVES_STR,
    GIVES_DTYPE,
    GIVES_DEVICE,
    GIVES_HANDLE,
} result_type;

typedef enum {
    AS_FUNCTION = 1,
    AS_METHOD = 2,
    IN_PLACE = 4,
    RESHAPES_IN_PLACE = 8,
    TAKES_OUT = 16,
    AS_FUNCTIONAL = 32,
    OUT_KEEPS_DTYPE = 64,
    FILLS_OUT = 128,
} form;

typedef struct signature {
    const char *name, *text;
    parameter *parameters;
    void (*call)(const value *arguments, value *result);
    uint8_t count, positional;
    uint8_t self;            /* the parameter that a method is called on */
    uint8_t forms;           /* a set of `form` */
    uint8_t result;          /* a result_type */
    bool variadic;           /* the last positional parameter, a list, may also be spread out */
    const char *detail;      /* a pair's field names, or a handle's type */
    void (*destroy)(void *); /* of a handle that is returned */
    PyObject *pair_type;     /* made at first use */
} signature;

/* One name in Python. */
typedef struct {
    public_op op;
    PyMethodDef definition;
    const char *attribute;        /* under which the module or the class has it */
    const char *home;             /* the module in which users find a function */
    signature *const *candidates; /* ends with NULL */
    form how;
    bool on_tensors; /* or else it is about the process, and nothing intercepts it */
} table_entry;

static inline bool is_method(const table_entry *entry) { return !(entry->how & (AS_FUNCTION | AS_FUNCTIONAL)); }

/* It ends with a zeroed row. */
extern table_entry op_table[];

/* Offers a call to the interceptors, and else makes it by the first signature that fits. `self` is NULL for a function.
 */
PyObject *dispatch(const table_entry *entry, PyObject *self, PyObject *const *args, Py_ssize_t count,
                   PyObject *keywords);

/* Called with an op of the table and then its arguments, this gives the first fitting signature's name, and a dict of
 * all its arguments. */
PyObject *bind_arguments(PyObject *module, PyObject *const *args, Py_ssize_t count, PyObject *keywords);

#endif
