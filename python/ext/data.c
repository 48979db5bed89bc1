/* Data on its way between tensors and Python's numbers, lists and buffers. */
#include "binding.h"

typedef union {
    int64_t integer;
    double real;
} element;

/* A complex number takes two elements. */
static tl_dtype element_dtype(tl_dtype dtype) {
    return tl_dtype_is_floating(dtype) ? TL_FLOAT64 : tl_dtype_is_complex(dtype) ? TL_COMPLEX128 : TL_INT64;
}

static PyObject *element_object(const element *e, tl_dtype dtype) {
    return dtype == TL_BOOL              ? PyBool_FromLong(e->integer != 0)
           : tl_dtype_is_floating(dtype) ? PyFloat_FromDouble(e->real)
           : tl_dtype_is_complex(dtype)  ? PyComplex_FromDoubles(e[0].real, e[1].real)
           : dtype == TL_UINT64          ? PyLong_FromUnsignedLongLong(e->integer)
                                         : PyLong_FromLongLong(e->integer);
}

PyObject *item_of(tl_tensor *t) {
    double parts[2];
    if (tl_dtype_is_complex(tl_dtype_of(t)))
        return tl_item_complex(t, parts) == TL_OK ? PyComplex_FromDoubles(parts[0], parts[1]) : raise_error();
    element e;
    tl_status status = tl_dtype_is_floating(tl_dtype_of(t)) ? tl_item(t, &e.real) : tl_item_integer(t, &e.integer);
    return status == TL_OK ? element_object(&e, tl_dtype_of(t)) : raise_error();
}

static PyObject *item(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    ENTER("item", true, self, NULL, 0);
    return item_of(handle_of(self));
}

/* Takes its numbers from `*next`, as floats if the dtype is float32 and otherwise as elements. */
static PyObject *nested_list(const char **next, tl_ints size, tl_dtype dtype) {
    if (size.count == 0) {
        const void *number = *next;
        *next += dtype == TL_FLOAT32 ? sizeof(float) : sizeof(element) << tl_dtype_is_complex(dtype);
        return dtype == TL_FLOAT32 ? PyFloat_FromDouble(*(const float *)number) : element_object(number, dtype);
    }
    PyObject *list = PyList_New(size.items[0]);
    for (int64_t i = 0; list && i < size.items[0]; i++) {
        PyObject *inner = nested_list(next, (tl_ints){size.count - 1, size.items + 1}, dtype);
        if (!inner || PyList_SetItem(list, i, inner) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *tolist(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    ENTER("tolist", true, self, NULL, 0);
    tl_tensor *t = handle_of(self);
    tl_dtype dtype = tl_dtype_of(t), read_as = element_dtype(dtype);
    if (read_as == TL_FLOAT64 && dtype != TL_FLOAT64) read_as = dtype = TL_FLOAT32;
    void *numbers = PyMem_Calloc(tl_numel(t) + 1, tl_dtype_size(read_as));
    if (!numbers) return PyErr_NoMemory();
    tl_scope scope = tl_scope_begin("tolist");
    tl_read(tl_cast(tl_detach(t), read_as), numbers, tl_numel(t) * tl_dtype_size(read_as));
    const char *next = numbers;
    PyObject *list = tl_scope_end(scope) == TL_OK ? nested_list(&next, tl_sizes(t), dtype) : raise_error();
    PyMem_Free(numbers);
    return list;
}

static PyObject *data_ptr(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    ENTER("data_ptr", false, self, NULL, 0);
    void *data;
    if (tl_data(handle_of(self), &data) != TL_OK) return raise_error();
    return PyLong_FromVoidPtr(tl_numel(handle_of(self)) > 0 ? data : NULL);
}

static void end_lease(void *lease) { tl_lease_end(lease); }

/* (the address, an object with whose end the lease of it ends) */
static PyObject *lease(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    void *data;
    tl_tensor *held = tl_lease(handle_of(self), false, &data);
    if (!held) return raise_error();
    return Py_BuildValue("NN", PyLong_FromVoidPtr(data), handle_object(held, "tl_lease", end_lease));
}

/* Nested lists and tuples of Python's own numbers. */
typedef struct {
    int ndim;
    int64_t size[TL_MAX_DIMS];
    tl_dtype dtype;    /* the widest of bool, int64, float64 and complex128 that has been seen */
    element *next;     /* NULL while the nest is only being checked */
    tl_dtype wanted;   /* what the elements are read as: int64, uint64, float64 or complex128 */
    int64_t low, high; /* of the integers */
} nest;

static bool is_level(PyObject *object) { return PyList_Check(object) || PyTuple_Check(object); }
static Py_ssize_t level_size(PyObject *level) { return PyList_Check(level) ? PyList_Size(level) : PyTuple_Size(level); }
static PyObject *level_item(PyObject *level, Py_ssize_t i) {
    return PyList_Check(level) ? PyList_GetItem(level, i) : PyTuple_GetItem(level, i);
}

static conversion read_leaf(PyObject *object, nest *n) {
    tl_dtype dtype = PyFloat_CheckExact(object)     ? TL_FLOAT64
                     : PyBool_Check(object)         ? TL_BOOL
                     : PyLong_Check(object)         ? TL_INT64
                     : PyComplex_CheckExact(object) ? TL_COMPLEX128
                                                    : TL_DTYPE_AUTO;
    if (dtype == TL_DTYPE_AUTO) return MISMATCH;
    if (dtype > n->dtype) n->dtype = dtype;
    if (!n->next) return CONVERTED;
    if (n->wanted == TL_FLOAT64) {
        n->next->real = PyFloat_AsDouble(object);
    } else if (n->wanted == TL_COMPLEX128) {
        n->next++->real = PyComplex_RealAsDouble(object);
        n->next->real = dtype == TL_COMPLEX128 ? PyComplex_ImagAsDouble(object) : 0;
    } else if (n->wanted == TL_UINT64) {
        n->next->integer = (int64_t)PyLong_AsUnsignedLongLong(object);
    } else {
        int64_t value = n->next->integer = PyLong_AsLongLong(object);
        n->low = value < n->low ? value : n->low;
        n->high = value > n->high ? value : n->high;
    }
    n->next++;
    return dtype == TL_INT64 && PyErr_Occurred() ? FAILED : CONVERTED;
}

static conversion read_nest(PyObject *object, int dim, nest *n) {
    if (!is_level(object) && dim == n->ndim) return read_leaf(object, n);
    if (!is_level(object) && !PyFloat_CheckExact(object) && !PyLong_Check(object)) return MISMATCH;
    if (!is_level(object) || dim == n->ndim || level_size(object) != n->size[dim]) {
        if (dim == n->ndim && n->dtype == TL_DTYPE_AUTO) return MISMATCH;
        PyErr_Format(PyExc_ValueError,
                     "tensor(): the lists are ragged: expected a sequence of length %lld at dim %d, got %.60R",
                     dim < n->ndim ? (long long)n->size[dim] : 0, dim, object);
        return FAILED;
    }
    conversion outcome = CONVERTED;
    for (int64_t i = 0; i < n->size[dim] && outcome == CONVERTED; i++)
        outcome = read_nest(level_item(object, i), dim + 1, n);
    return outcome;
}

static bool integers_fit(const nest *n, tl_dtype dtype) {
    int bits = 8 * (int)tl_dtype_size(dtype) - tl_dtype_is_signed(dtype);
    if (dtype == TL_BOOL || tl_dtype_is_floating(dtype) || bits >= 63) return true;
    if (n->high < (int64_t)1 << bits && n->low >= -((int64_t)1 << bits)) return true;
    return PyErr_Format(PyExc_RuntimeError,
                        "tensor(): values from %lld to %lld cannot be converted to type %s without overflow",
                        (long long)n->low, (long long)n->high, tl_dtype_name(dtype));
}

/* Gives None if the data holds anything else, such as tensors or NumPy's scalars. */
static PyObject *from_nest(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *data, *asked;
    if (!PyArg_ParseTuple(args, "OO", &data, &asked)) return NULL;
    tl_dtype dtype = TL_DTYPE_AUTO;
    if (asked != Py_None && to_dtype(asked, &dtype) != CONVERTED)
        return PyErr_Format(PyExc_TypeError, "tensor(): %R is not a dtype", asked);
    nest n = {0};
    size_t count = 1;
    for (PyObject *level = data; is_level(level); level = level_size(level) ? level_item(level, 0) : Py_None) {
        if (n.ndim == TL_MAX_DIMS)
            return PyErr_Format(PyExc_ValueError, "tensor(): too many dimensions; the most is %d", TL_MAX_DIMS);
        if (__builtin_mul_overflow(count, n.size[n.ndim++] = level_size(level), &count)) return PyErr_NoMemory();
    }
    element *elements = PyMem_Calloc(count + 1, 2 * sizeof(element));
    conversion outcome = elements ? read_nest(data, 0, &n) : (PyErr_NoMemory(), FAILED);
    if (!dtype) dtype = n.dtype == TL_BOOL || n.dtype == TL_INT64 ? n.dtype : tl_default_dtype();
    if (asked == Py_None && n.dtype == TL_COMPLEX128) dtype = tl_promote_types(dtype, TL_COMPLEX64);
    if (n.dtype == TL_COMPLEX128 && dtype != TL_BOOL && !tl_dtype_is_complex(dtype) && outcome == CONVERTED)
        outcome =
            (PyErr_Format(PyExc_TypeError, "tensor(): %s cannot hold a complex number", tl_dtype_name(dtype)), FAILED);
    n.wanted = dtype == TL_UINT64 && n.dtype == TL_INT64 ? dtype : tl_promote_types(element_dtype(dtype), n.dtype);
    n.next = elements;
    if (outcome == CONVERTED) outcome = read_nest(data, 0, &n);
    PyObject *result = outcome == MISMATCH ? Py_NewRef(Py_None) : NULL;
    if (outcome == CONVERTED && integers_fit(&n, dtype)) {
        tl_scope scope = tl_scope_begin("tensor");
        tl_options wide = {.dtype = n.wanted, .device = {TL_CPU, 0}};
        result = finish(scope, tl_cast(tl_from_data(elements, (tl_ints){n.ndim, n.size}, wide), dtype));
    }
    PyMem_Free(elements);
    return result;
}

static void release_buffer(void *buffer) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    PyBuffer_Release(buffer);
    PyMem_Free(buffer);
    PyGILState_Release(state);
}

static Py_buffer *hold_buffer(PyObject *object, int flags) {
    Py_buffer *buffer = PyMem_Malloc(sizeof *buffer);
    if (buffer && PyObject_GetBuffer(object, buffer, flags) == 0) return buffer;
    if (!buffer) PyErr_NoMemory();
    PyMem_Free(buffer);
    return NULL;
}

/* A tensor over a buffer's memory, with its shape and strides. */
static PyObject *from_buffer(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object, *asked;
    tl_dtype dtype;
    if (!PyArg_ParseTuple(args, "OO", &object, &asked)) return NULL;
    if (to_dtype(asked, &dtype) != CONVERTED) return PyErr_Format(PyExc_TypeError, "%R is not a dtype", asked);
    Py_buffer *buffer = hold_buffer(object, PyBUF_STRIDED_RO);
    if (!buffer) return NULL;
    int64_t size[TL_MAX_DIMS], stride[TL_MAX_DIMS];
    const char *fault = buffer->ndim > TL_MAX_DIMS                         ? "too many dimensions"
                        : (size_t)buffer->itemsize != tl_dtype_size(dtype) ? "elements of another size"
                                                                           : NULL;
    for (int i = 0; !fault && i < buffer->ndim; i++) {
        size[i] = buffer->shape[i];
        stride[i] = buffer->strides[i] < 0 && size[i] <= 1 ? 0 : buffer->strides[i] / buffer->itemsize;
        fault = stride[i] < 0                           ? "a negative stride"
                : buffer->strides[i] % buffer->itemsize ? "a stride that is not a whole number of elements"
                                                        : NULL;
    }
    if (fault) {
        release_buffer(buffer);
        return PyErr_Format(PyExc_ValueError, "a tensor cannot share the memory of an array with %s; pass array.copy()",
                            fault);
    }
    tl_scope scope = tl_scope_begin(NULL);
    return finish(scope, tl_from_memory(buffer->buf, (tl_ints){buffer->ndim, size}, (tl_ints){buffer->ndim, stride},
                                        dtype, (tl_device){TL_CPU, 0}, release_buffer, buffer));
}

static PyObject *move_storage(PyObject *self, PyObject *object) {
    Py_buffer *buffer = hold_buffer(object, PyBUF_WRITABLE);
    if (!buffer) return NULL;
    if ((size_t)buffer->len < tl_storage_bytes(handle_of(self))) {
        release_buffer(buffer);
        return PyErr_Format(PyExc_ValueError, "the buffer is smaller than the storage's %zu bytes",
                            tl_storage_bytes(handle_of(self)));
    }
    return tl_move_storage(handle_of(self), buffer->buf, release_buffer, buffer) == TL_OK ? Py_NewRef(Py_None)
                                                                                          : raise_error();
}

static PyObject *read_into(PyObject *self, PyObject *object) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(object, &buffer, PyBUF_WRITABLE) < 0) return NULL;
    tl_status status = tl_read(handle_of(self), buffer.buf, buffer.len);
    PyBuffer_Release(&buffer);
    return status == TL_OK ? Py_NewRef(Py_None) : raise_error();
}

PyMethodDef data_methods[] = {
    {"item", item, METH_NOARGS, "The value of a tensor of one element, as a Python number."},
    {"tolist", tolist, METH_NOARGS, "The values as nested lists of Python numbers."},
    {"data_ptr", data_ptr, METH_NOARGS, "The address of the first element, or 0 if there is none."},
    {"_lease", lease, METH_NOARGS, NULL},
    {"_move_storage", move_storage, METH_O, NULL},
    {"_read_into", read_into, METH_O, NULL},
    {0},
};

PyMethodDef data_functions[] = {
    {"_from_nest", from_nest, METH_VARARGS, NULL}, {"_from_buffer", from_buffer, METH_VARARGS, NULL}, {0}};
