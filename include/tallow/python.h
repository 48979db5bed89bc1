/* Passing tensors between Python and an extension module. It needs no more than the limited API. */
#ifndef TALLOW_PYTHON_H
#define TALLOW_PYTHON_H

#include <Python.h>

#include "tallow/base.h"

/* Call these with the GIL. */
typedef struct tl_python_api {
    /* A new reference to the object for a borrowed tensor: None for TL_NONE. For NULL, it raises the latest error. */
    PyObject *(*wrap)(tl_tensor *t);
    /* The tensor of an object, borrowed from it. NULL, with no exception, if the object is not a Tensor. */
    tl_tensor *(*unwrap)(PyObject *object);
} tl_python_api;

/* Imports Tallow. The result lasts for good, and is NULL, with an exception, on failure. */
static inline const tl_python_api *tl_python_import(void) {
    return (const tl_python_api *)PyCapsule_Import("tallow._C._API", 0);
}

#endif
