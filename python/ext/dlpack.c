/* Lending a tensor's memory to another library, and borrowing theirs: by DLPack, or by a GPU address. */
#include "binding.h"

#include <stdlib.h>

/* The protocol's records, in its layout. */
enum { ON_CPU = 1, ON_CUDA = 2, IN_PINNED_MEMORY = 3, IN_MANAGED_MEMORY = 13 };
enum { SIGNED = 0, UNSIGNED = 1, FLOATING = 2, BRAIN_FLOATING = 4, COMPLEX = 5, BOOLEAN = 6, E4M3 = 10, E5M2 = 12 };
enum { MAJOR_VERSION = 1, MINOR_VERSION = 1, IS_COPIED = 2 };

typedef struct {
    void *data;
    int32_t device_type, device_index, ndim;
    uint8_t kind, bits;
    uint16_t lanes;
    int64_t *size, *stride;
    uint64_t byte_offset;
} array;

typedef struct old_loan {
    array lent;
    void *lender;
    void (*end)(struct old_loan *);
} old_loan;

typedef struct loan {
    uint32_t major, minor;
    void *lender;
    void (*end)(struct loan *);
    uint64_t flags;
    array lent;
} loan;

#define OLD_NAME "dltensor"
#define NAME "dltensor_versioned"

static int kind_of(tl_dtype dtype) {
#define KIND(constant, name, bytes, kind) [constant] = (kind),
    static const uint8_t kinds[] = {TL_DTYPES(KIND)};
    return dtype == TL_BFLOAT16        ? BRAIN_FLOATING
           : dtype == TL_FLOAT8_E4M3FN ? E4M3
           : dtype == TL_FLOAT8_E5M2   ? E5M2
                                       : kinds[dtype];
}

static void end_own_old_loan(old_loan *l) {
    tl_lease_end(l->lender);
    free(l);
}

static void end_own_loan(loan *l) {
    tl_lease_end(l->lender);
    free(l);
}

static void end_old_loan(void *context) {
    old_loan *l = context;
    if (l->end) l->end(l);
}

static void end_loan(void *context) {
    loan *l = context;
    if (l->end) l->end(l);
}

/* A taker renames the capsule, and ends the loan itself. */
static void drop_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, OLD_NAME)) end_old_loan(PyCapsule_GetPointer(capsule, OLD_NAME));
    if (PyCapsule_IsValid(capsule, NAME)) end_loan(PyCapsule_GetPointer(capsule, NAME));
}

static array array_of(tl_tensor *t, void *data) {
    tl_device device = tl_device_of(t);
    return (array){.data = data,
                   .device_type = device.type == TL_CUDA ? ON_CUDA : ON_CPU,
                   .device_index = device.index,
                   .ndim = tl_ndim(t),
                   .kind = kind_of(tl_dtype_of(t)),
                   .bits = 8 * tl_dtype_size(tl_dtype_of(t)),
                   .lanes = 1,
                   .size = (int64_t *)tl_sizes(t).items,
                   .stride = (int64_t *)tl_strides(t).items};
}

static PyObject *to_dlpack(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *tensor;
    int versioned, copied;
    if (!PyArg_ParseTuple(args, "O!pp", tensor_type, &tensor, &versioned, &copied)) return NULL;
    if (tl_device_of(handle_of(tensor)).type == TL_META)
        return PyErr_Format(PyExc_BufferError, "a meta tensor has no memory to lend");
    void *data;
    tl_tensor *t = tl_lease(handle_of(tensor), false, &data);
    if (!t) return raise_error();
    void *record = malloc(sizeof(loan));
    if (!record) return tl_lease_end(t), PyErr_NoMemory();
    if (versioned)
        *(loan *)record =
            (loan){MAJOR_VERSION, MINOR_VERSION, t, end_own_loan, copied ? IS_COPIED : 0, array_of(t, data)};
    else
        *(old_loan *)record = (old_loan){array_of(t, data), t, end_own_old_loan};
    PyObject *capsule = PyCapsule_New(record, versioned ? NAME : OLD_NAME, drop_capsule);
    if (!capsule) (versioned ? end_loan : end_old_loan)(record);
    return capsule;
}

/* A tensor cannot be read-only, so that flag is passed over, as it is for a NumPy array. */
static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule) {
    bool versioned = PyCapsule_IsValid(capsule, NAME);
    if (!versioned && !PyCapsule_IsValid(capsule, OLD_NAME))
        return PyErr_Format(PyExc_RuntimeError, "from_dlpack: expected a DLPack capsule that has not been used yet");
    void *record = PyCapsule_GetPointer(capsule, versioned ? NAME : OLD_NAME);
    if (versioned && ((loan *)record)->major != MAJOR_VERSION)
        return PyErr_Format(PyExc_BufferError, "from_dlpack: the capsule is of DLPack %u, and Tallow knows DLPack %d",
                            ((loan *)record)->major, MAJOR_VERSION);
    const array *a = versioned ? &((loan *)record)->lent : &((old_loan *)record)->lent;
    tl_dtype dtype = TL_BOOL;
    while (dtype < TL_DTYPE_COUNT && (kind_of(dtype) != a->kind || 8 * tl_dtype_size(dtype) != a->bits)) dtype++;
    bool on_gpu = a->device_type == ON_CUDA || a->device_type == IN_MANAGED_MEMORY,
         on_host = a->device_type == ON_CPU || a->device_type == IN_PINNED_MEMORY;
    if (dtype == TL_DTYPE_COUNT || a->lanes != 1 || !(on_gpu || on_host))
        return PyErr_Format(PyExc_BufferError,
                            "from_dlpack: Tallow has no %d-bit elements of kind %d on devices of type %d",
                            a->bits * a->lanes, a->kind, a->device_type);
    if (PyCapsule_SetName(capsule, versioned ? "used_" NAME : "used_" OLD_NAME) < 0) return NULL;
    tl_device device = on_gpu ? (tl_device){TL_CUDA, a->device_index} : (tl_device){TL_CPU, 0};
    tl_scope scope = tl_scope_begin(NULL);
    return finish(scope, tl_from_memory(a->data ? (char *)a->data + a->byte_offset : NULL, (tl_ints){a->ndim, a->size},
                                        (tl_ints){a->stride ? a->ndim : 0, a->stride}, dtype, device,
                                        versioned ? end_loan : end_old_loan, record));
}

static PyObject *from_gpu_address(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *owner, *lists[2], *type;
    unsigned long long address;
    if (!PyArg_ParseTuple(args, "OKO!O!O", &owner, &address, &PyTuple_Type, &lists[0], &PyTuple_Type, &lists[1], &type))
        return NULL;
    Py_ssize_t ndim = PyTuple_Size(lists[0]);
    tl_dtype dtype;
    if (ndim > TL_MAX_DIMS || PyTuple_Size(lists[1]) != ndim || to_dtype(type, &dtype) != CONVERTED)
        return PyErr_Format(PyExc_ValueError, "no tensor has shape %R, strides %R and dtype %R", lists[0], lists[1],
                            type);
    int64_t numbers[2][TL_MAX_DIMS];
    for (int list = 0; list < 2; list++)
        for (int i = 0; i < ndim; i++)
            if ((numbers[list][i] = PyLong_AsLongLong(PyTuple_GetItem(lists[list], i))) == -1 && PyErr_Occurred())
                return NULL;
    void *data = (void *)(uintptr_t)address;
    tl_device device = {TL_CUDA, -1};
    if (data && tl_gpu_holding(data, &device) != TL_OK) return raise_error();
    tl_scope scope = tl_scope_begin(NULL);
    return finish(scope, tl_from_memory(data, (tl_ints){ndim, numbers[0]}, (tl_ints){ndim, numbers[1]}, dtype, device,
                                        drop_reference, Py_NewRef(owner)));
}

PyMethodDef dlpack_functions[] = {
    {"_to_dlpack", to_dlpack, METH_VARARGS, NULL},
    {"_from_dlpack", from_dlpack, METH_O, NULL},
    {"_from_gpu_address", from_gpu_address, METH_VARARGS, NULL},
    {0},
};
