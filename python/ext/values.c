/* Errors, and the values that are not tensors. */
#include "binding.h"

enum { CACHED_GPUS = 32, FORMAT_COUNT = TL_CHANNELS_LAST_3D + 1 };

static PyObject *types_module, *size_type, *device_type, *device_key;
static PyObject *dtypes[TL_DTYPE_COUNT], *formats[FORMAT_COUNT], *devices[TL_DEVICE_TYPE_COUNT][CACHED_GPUS];

PyObject *from_types(const char *name) { return PyObject_GetAttrString(types_module, name); }

int init_values(void) {
    static const char *const format_names[] = {"preserve_format", "contiguous_format", "channels_last",
                                               "channels_last_3d"};
    if (!(types_module = PyImport_ImportModule("tallow._types"))) return -1;
    PyObject *by_name = from_types("DTYPES");
    for (int i = TL_BOOL; by_name && i < TL_DTYPE_COUNT && !PyErr_Occurred(); i++)
        dtypes[i] = PyMapping_GetItemString(by_name, tl_dtype_name(i));
    Py_XDECREF(by_name);
    for (int i = 0; i < FORMAT_COUNT && !PyErr_Occurred(); i++) formats[i] = from_types(format_names[i]);
    if (PyErr_Occurred() || !(size_type = from_types("Size")) || !(device_type = from_types("device"))) return -1;
    return (device_key = PyUnicode_InternFromString("_key")) ? 0 : -1;
}

PyObject *raise_error(void) {
    if (PyErr_Occurred()) return NULL;
    PyObject *type;
    switch (tl_last_status()) {
    case TL_ERR_INDEX: type = Py_NewRef(PyExc_IndexError); break;
    case TL_ERR_VALUE: type = Py_NewRef(PyExc_ValueError); break;
    case TL_ERR_TYPE: type = Py_NewRef(PyExc_TypeError); break;
    case TL_ERR_UNSUPPORTED: type = Py_NewRef(PyExc_NotImplementedError); break;
    case TL_ERR_DEVICE_MEMORY: type = from_types("OutOfMemoryError"); break;
    case TL_ERR_LINALG: type = from_types("LinAlgError"); break;
    default: type = Py_NewRef(PyExc_RuntimeError); break;
    }
    if (type) PyErr_Format(type, "%s", tl_last_error());
    Py_XDECREF(type);
    return NULL;
}

tl_status callback_failed(void) { return tl_fail(TL_ERR_CALLBACK, "a Python callback raised an exception"); }

void drop_reference(void *object) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)object);
    PyGILState_Release(state);
}

PyObject *dtype_object(tl_dtype dtype) { return Py_NewRef(dtype == TL_DTYPE_AUTO ? Py_None : dtypes[dtype]); }

PyObject *device_object(tl_device device) {
    if (device.type == TL_CUDA && (device.index < 0 || device.index >= CACHED_GPUS))
        return device.index < 0 ? PyObject_CallFunction(device_type, "s", "cuda")
                                : PyObject_CallFunction(device_type, "si", "cuda", device.index);
    PyObject **cached = &devices[device.type][device.type == TL_CUDA ? device.index : 0];
    if (!*cached && device.type == TL_CUDA) *cached = PyObject_CallFunction(device_type, "si", "cuda", device.index);
    if (!*cached && device.type != TL_CUDA)
        *cached = PyObject_CallFunction(device_type, "s", device.type == TL_META ? "meta" : "cpu");
    return Py_XNewRef(*cached);
}

static PyObject *filled_tuple(PyObject *tuple, tl_ints values) {
    for (int i = 0; tuple && i < values.count; i++) {
        PyObject *item = PyLong_FromLongLong(values.items[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *ints_object(tl_ints values) { return filled_tuple(PyTuple_New(values.count), values); }

PyObject *size_object(tl_ints values) {
    newfunc new_tuple = (newfunc)PyType_GetSlot(&PyTuple_Type, Py_tp_new); /* Size's own would check each item */
    PyObject *tuple = ints_object(values), *args = tuple ? PyTuple_Pack(1, tuple) : NULL;
    PyObject *size = args ? new_tuple((PyTypeObject *)size_type, args, NULL) : NULL;
    Py_XDECREF(args);
    Py_XDECREF(tuple);
    return size;
}

static void destroy_handle(PyObject *capsule) {
    void (*destroy)(void *) = (void (*)(void *))PyCapsule_GetContext(capsule);
    if (destroy) destroy(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

PyObject *handle_object(void *pointer, const char *type, void (*destroy)(void *)) {
    if (!pointer) Py_RETURN_NONE;
    PyObject *capsule = PyCapsule_New(pointer, type, destroy_handle);
    if (capsule) PyCapsule_SetContext(capsule, (void *)destroy);
    if (!capsule && destroy) destroy(pointer);
    return capsule;
}

static conversion checked(void) { return PyErr_Occurred() ? FAILED : CONVERTED; }

/* NumPy's scalars count as numbers, and its arrays do not. */
static bool is_scalar_with(PyObject *object, int slot) {
    PyTypeObject *type = Py_TYPE(object);
    return PyType_GetSlot(type, slot) && !PyType_GetSlot(type, Py_sq_length) && !PyType_GetSlot(type, Py_mp_length);
}

static bool is_numpy_bool(PyObject *object) {
    PyObject *name = PyType_GetName(Py_TYPE(object));
    bool found = name && (PyUnicode_CompareWithASCIIString(name, "bool") == 0 ||
                          PyUnicode_CompareWithASCIIString(name, "bool_") == 0);
    Py_XDECREF(name);
    return found;
}

/* NumPy's complex64 is no subclass of complex, and as a float it would lose its imaginary part. */
static bool is_complex_number(PyObject *object) {
    if (PyFloat_Check(object) || PyLong_Check(object)) return false;
    if (PyComplex_Check(object)) return true;
    PyObject *name = PyType_GetName(Py_TYPE(object));
    bool found = name && PyUnicode_CompareWithASCIIString(name, "complex64") == 0;
    Py_XDECREF(name);
    return found;
}

static conversion to_complex_operand(PyObject *object, tl_tensor **operand) {
    PyObject *number = PyObject_CallFunctionObjArgs((PyObject *)&PyComplex_Type, object, NULL);
    if (!number) return FAILED;
    *operand = tl_complex_number(PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number));
    Py_DECREF(number);
    return CONVERTED;
}

conversion to_int(PyObject *object, int64_t *value) {
    if (is_tensor(object)) {
        tl_tensor *t = handle_of(object);
        if (tl_numel(t) != 1 || !tl_can_cast(tl_dtype_of(t), TL_INT64)) return MISMATCH;
        if (tl_dtype_of(t) == TL_BOOL)
            return PyErr_SetString(PyExc_RuntimeError, "expected an integer, got a bool tensor"), FAILED;
        return tl_item_integer(t, value) == TL_OK ? CONVERTED : (raise_error(), FAILED);
    }
    if (!PyLong_CheckExact(object) && (PyBool_Check(object) || !PyIndex_Check(object))) return MISMATCH;
    if (!PyLong_CheckExact(object) && !is_scalar_with(object, Py_nb_index)) { /* an array may have no dimensions */
        PyObject *number = PyNumber_Index(object);
        conversion outcome = number ? to_int(number, value) : (PyErr_Clear(), MISMATCH);
        Py_XDECREF(number);
        return outcome;
    }
    *value = PyLong_AsLongLong(object);
    return *value == -1 ? checked() : CONVERTED;
}

conversion to_float(PyObject *object, double *value) {
    if (is_tensor(object)) {
        if (tl_ndim(handle_of(object)) > 0 || tl_requires_grad(handle_of(object))) return MISMATCH;
        return tl_item(handle_of(object), value) == TL_OK ? CONVERTED : (raise_error(), FAILED);
    }
    if (!PyFloat_CheckExact(object) && (!is_scalar_with(object, Py_nb_float) || is_complex_number(object)))
        return MISMATCH;
    *value = PyFloat_AsDouble(object);
    return *value == -1 ? checked() : CONVERTED;
}

conversion to_operand(PyObject *object, tl_tensor **operand) {
    if (is_tensor(object)) return *operand = handle_of(object), CONVERTED;
    int64_t integer;
    double real;
    conversion outcome = PyFloat_CheckExact(object) ? MISMATCH : to_int(object, &integer);
    if (outcome == MISMATCH && is_complex_number(object)) return to_complex_operand(object, operand);
    if (outcome == CONVERTED)
        *operand = tl_integer(integer);
    else if (outcome == MISMATCH && (outcome = to_float(object, &real)) == CONVERTED)
        *operand = !PyFloat_Check(object) && is_numpy_bool(object) ? tl_boolean(real != 0) : tl_real(real);
    return outcome;
}

conversion to_dtype(PyObject *object, tl_dtype *dtype) {
    for (int i = TL_BOOL; i < TL_DTYPE_COUNT; i++)
        if (object == dtypes[i]) return *dtype = i, CONVERTED;
    *dtype = object == (PyObject *)&PyFloat_Type     ? TL_FLOAT64
             : object == (PyObject *)&PyLong_Type    ? TL_INT64
             : object == (PyObject *)&PyBool_Type    ? TL_BOOL
             : object == (PyObject *)&PyComplex_Type ? TL_COMPLEX128
                                                     : TL_DTYPE_AUTO;
    return *dtype == TL_DTYPE_AUTO ? MISMATCH : CONVERTED;
}

conversion to_memory_format(PyObject *object, tl_memory_format *format) {
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (object == formats[i]) return *format = i, CONVERTED;
    return MISMATCH;
}

/* A device's key is its type plus TL_DEVICE_TYPE_COUNT times one more than its index. */
conversion to_device(PyObject *object, tl_device *device) {
    bool is_device = Py_TYPE(object) == (PyTypeObject *)device_type;
    if (!is_device && !PyUnicode_Check(object) && (!PyLong_Check(object) || PyBool_Check(object))) return MISMATCH;
    PyObject *named = is_device ? Py_NewRef(object) : PyObject_CallFunctionObjArgs(device_type, object, NULL);
    PyObject *key = named ? PyObject_GetAttr(named, device_key) : NULL;
    long code = key ? PyLong_AsLong(key) : 0;
    *device = (tl_device){code % TL_DEVICE_TYPE_COUNT, (int)(code / TL_DEVICE_TYPE_COUNT) - 1};
    if (key && device->type == TL_DEVICE_AUTO)
        PyErr_Format(PyExc_RuntimeError, "Tallow runs on cpu, cuda and meta, not on %S", named);
    Py_XDECREF(key);
    Py_XDECREF(named);
    return checked();
}
