/* What the parts of the CPython binding share. It uses the limited API of 3.11 and Tallow's public header alone. */
#ifndef TALLOW_PYTHON_BINDING_H
#define TALLOW_PYTHON_BINDING_H

#include <Python.h>

#include <string.h>

#include "tallow/tallow.h"

/* The headers of 3.12 and 3.13 take no reference here, which is wrong when the module runs on 3.11. */
#undef Py_RETURN_NONE
#define Py_RETURN_NONE return Py_NewRef(Py_None)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define FASTCALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS

typedef struct {
    PyObject_HEAD tl_tensor *handle;
    PyObject *dict, *weak_references;
    PyObject *grad; /* the gradient's wrapper, so that `t.grad` keeps its identity */
} tensor_object;

extern PyTypeObject *tensor_type;

static inline bool is_tensor(PyObject *object) { return PyObject_TypeCheck(object, tensor_type); }
static inline tl_tensor *handle_of(PyObject *tensor) { return ((tensor_object *)tensor)->handle; }

/* values.c: errors, and values that are not tensors. Functions that give an object give a new reference or NULL. */

/* Raises the library's latest error, unless a callback's exception is already on its way. Returns NULL. */
PyObject *raise_error(void);

/* Tells the library that a callback has left an exception. */
tl_status callback_failed(void);

/* Releases a reference from any thread: a deleter for the library. */
void drop_reference(void *object);

/* A name in tallow._types, which defines dtype, device, Size and their kin. */
PyObject *from_types(const char *name);

PyObject *dtype_object(tl_dtype dtype);
PyObject *device_object(tl_device device);
PyObject *ints_object(tl_ints values);
PyObject *size_object(tl_ints values);

/* A capsule named after the pointer's type, or None for NULL. It gives the pointer to `destroy`, unless that is NULL.
 */
PyObject *handle_object(void *pointer, const char *type, void (*destroy)(void *));

/* Conversions from Python. MISMATCH leaves no exception, so that another signature can be tried. */
typedef enum { FAILED = -1, MISMATCH, CONVERTED } conversion;

conversion to_int(PyObject *object, int64_t *value);
conversion to_float(PyObject *object, double *value);
conversion to_dtype(PyObject *object, tl_dtype *dtype);
conversion to_device(PyObject *object, tl_device *device);
conversion to_memory_format(PyObject *object, tl_memory_format *format);

/* A tensor's own handle, or a number's new one, which the open scope owns. */
conversion to_operand(PyObject *object, tl_tensor **operand);

int init_values(void);

/* tensor.c */

/* The one wrapper of a borrowed handle; None for TL_NONE, and an exception for NULL. */
PyObject *wrap(tl_tensor *t);
PyObject *wrap_list(tl_tensors list);

/* Ends a scope and wraps its result. */
PyObject *finish(tl_scope scope, tl_tensor *result);

/* Fills `list` from a tuple of tensors and Nones, which must outlive it. Free its items with PyMem_Free. */
bool unwrap_tuple(PyObject *tuple, tl_tensors *list);

int init_tensor_type(PyObject *module);

/* The other files' slots, methods and functions. Each table ends with a zeroed row. */
extern PyType_Slot operator_slots[], indexing_slots[];
extern PyMethodDef data_methods[], data_functions[], autograd_functions[], device_functions[], safetensors_functions[];
extern PyMethodDef dlpack_functions[], entrance_functions[], member_functions[], system_functions[];
extern PyMethodDef kernel_functions[];

/* module.c: a UserWarning at the line that called into Tallow. Returns -1 if that raises. */
int warn_caller(const char *message);

/* data.c: the one element of a tensor as a Python number. */
PyObject *item_of(tl_tensor *t);

/* autograd.c */
PyObject *swap_tensors(PyObject *module, PyObject *args);
int add_node_type(PyObject *module);
int visit_hooks(tl_tensor *t, visitproc visit, void *state);

/* entrance.c */

/* An op as interceptors know it. */
typedef struct {
    const char *name;   /* of an attribute of Tensor, such as "__getitem__" or "shape.__get__" */
    bool computes;      /* rather than describing a tensor */
    PyObject *function; /* in place of the name, unless NULL */
} public_op;

/* The arguments of a call, laid out as METH_FASTCALL has them. `self` is NULL for a function. */
typedef struct {
    PyObject *self, *const *args;
    Py_ssize_t count;
    PyObject *keywords;
} python_call;

/* The open modes, and the subclasses of Tensor that override ops. */
extern int entrance_watchers;

/* Says whether a mode or an argument's class took the call; `result` is then its answer. Classes that are not tensors
 * are asked only for `any_class`, which is for arguments that the op itself cannot take. */
bool offer_call(const public_op *op, const python_call *call, bool any_class, PyObject **result);

/* Gives what tallow._core.sparse makes of a call that asks for a sparse layout. */
PyObject *call_with_layout(const public_op *op, const python_call *call);

/* Tells the open modes that an extension is given this tensor. */
void tell_of_lending(PyObject *tensor);

static inline bool intercepted(const public_op *op, const python_call *call, PyObject **result) {
    return entrance_watchers && offer_call(op, call, false, result);
}

/* The first line of an op that is not in the table: it returns an interceptor's answer. */
#define ENTER(name, computes, self, args, count)                                                                \
    do {                                                                                                        \
        PyObject *answer_;                                                                                      \
        if (intercepted(&(public_op){name, computes, NULL}, &(python_call){self, args, count, NULL}, &answer_)) \
            return answer_;                                                                                     \
    } while (0)

/* For slots that return an int: 0, or -1 if an interceptor's answer is an exception. Takes the reference. */
static inline int status_of(PyObject *answer) {
    Py_XDECREF(answer);
    return answer ? 0 : -1;
}

#endif
