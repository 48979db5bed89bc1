/* DLPack: lending a tensor's memory to another library, and borrowing theirs. */
#include "binding.h"

#include <stdlib.h>

/* The protocol's records, in its layout. */
enum { ON_CPU = 1, ON_CUDA = 2, IN_PINNED_MEMORY = 3 };
enum { SIGNED = 0, UNSIGNED = 1, FLOATING = 2, BRAIN_FLOATING = 4, COMPLEX = 5, BOOLEAN = 6, E4M3 = 10, E5M2 = 12 };

typedef struct loan {
    void *data;
    int32_t device_type, device_index, ndim;
    uint8_t kind, bits;
    uint16_t lanes;
    int64_t *size, *stride;
    uint64_t byte_offset;
    void *lender;
    void (*end)(struct loan *);
} loan;

static int kind_of(tl_dtype dtype) {
#define KIND(constant, name, bytes, kind) [constant] = (kind),
    static const uint8_t kinds[] = {TL_DTYPES(KIND)};
    return dtype == TL_BFLOAT16        ? BRAIN_FLOATING
           : dtype == TL_FLOAT8_E4M3FN ? E4M3
           : dtype == TL_FLOAT8_E5M2   ? E5M2
                                       : kinds[dtype];
}

static void end_own_loan(loan *l) {
    tl_release(l->lender);
    free(l);
}

static void end_loan(void *context) {
    loan *l = context;
    if (l->end) l->end(l);
}

/* A taker renames the capsule, and ends the loan itself. */
static void drop_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor")) end_loan(PyCapsule_GetPointer(capsule, "dltensor"));
}

static PyObject *to_dlpack(PyObject *Py_UNUSED(module), PyObject *tensor) {
    if (!is_tensor(tensor)) return PyErr_Format(PyExc_TypeError, "expected a Tensor");
    tl_tensor *t = tl_untracked(handle_of(tensor));
    void *data;
    if (tl_data(t, &data) != TL_OK) return tl_release(t), raise_error();
    loan *l = malloc(sizeof *l);
    if (!l) return tl_release(t), PyErr_NoMemory();
    tl_device device = tl_device_of(t);
    *l = (loan){data,
                device.type == TL_CUDA ? ON_CUDA : ON_CPU,
                device.index,
                tl_ndim(t),
                kind_of(tl_dtype_of(t)),
                8 * tl_dtype_size(tl_dtype_of(t)),
                1,
                (int64_t *)tl_sizes(t).items,
                (int64_t *)tl_strides(t).items,
                0,
                t,
                end_own_loan};
    PyObject *capsule = PyCapsule_New(l, "dltensor", drop_capsule);
    if (!capsule) end_loan(l);
    return capsule;
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, "dltensor"))
        return PyErr_Format(PyExc_RuntimeError, "from_dlpack: expected a DLPack capsule that has not been used yet");
    loan *l = PyCapsule_GetPointer(capsule, "dltensor");
    tl_dtype dtype = TL_BOOL;
    while (dtype < TL_DTYPE_COUNT && (kind_of(dtype) != l->kind || 8 * tl_dtype_size(dtype) != l->bits)) dtype++;
    if (dtype == TL_DTYPE_COUNT || l->lanes != 1 || l->device_type < ON_CPU || l->device_type > IN_PINNED_MEMORY)
        return PyErr_Format(PyExc_BufferError,
                            "from_dlpack: Tallow has no %d-bit elements of kind %d on devices of type %d",
                            l->bits * l->lanes, l->kind, l->device_type);
    if (PyCapsule_SetName(capsule, "used_dltensor") < 0) return NULL;
    tl_device device = l->device_type == ON_CUDA ? (tl_device){TL_CUDA, l->device_index} : (tl_device){TL_CPU, 0};
    tl_scope scope = tl_scope_begin(NULL);
    return finish(scope, tl_from_memory(l->data ? (char *)l->data + l->byte_offset : NULL, (tl_ints){l->ndim, l->size},
                                        (tl_ints){l->stride ? l->ndim : 0, l->stride}, dtype, device, end_loan, l));
}

PyMethodDef dlpack_functions[] = {
    {"_to_dlpack", to_dlpack, METH_O, NULL},
    {"_from_dlpack", from_dlpack, METH_O, NULL},
    {0},
};
