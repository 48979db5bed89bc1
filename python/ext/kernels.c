/* Calling the kernels that extensions register. */
#include "binding.h"

static const char *const REGISTRATION = "tl_registration";

/* `kept` gets the owners of what the value points to. It is made when there is a first one. */
static bool to_value(PyObject *object, tl_value *value, PyObject **kept);

/* Takes the reference. */
static bool keep(PyObject *object, PyObject **kept) {
    if (object && !*kept) *kept = PyList_New(0);
    bool done = object && *kept && PyList_Append(*kept, object) == 0;
    Py_XDECREF(object);
    return done;
}

static bool to_list(PyObject *sequence, tl_value *value, PyObject **kept) {
    PyObject *tuple = PySequence_Tuple(sequence);
    if (!keep(tuple, kept)) return false;
    Py_ssize_t count = PyTuple_Size(tuple);
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(tl_value));
    if (!keep(memory, kept) || Py_EnterRecursiveCall(" in the arguments of an op")) return false;
    tl_value *items = (tl_value *)PyByteArray_AsString(memory);
    *value = (tl_value){TL_VALUE_LIST, count, .items = items};
    bool done = true;
    for (Py_ssize_t i = 0; done && i < count; i++) done = to_value(PyTuple_GetItem(tuple, i), &items[i], kept);
    Py_LeaveRecursiveCall();
    return done;
}

static bool to_value(PyObject *object, tl_value *value, PyObject **kept) {
    *value = (tl_value){.kind = TL_VALUE_NONE};
    if (is_tensor(object)) *value = (tl_value){TL_VALUE_TENSOR, .tensor = handle_of(object)};
    if (PyBool_Check(object)) *value = (tl_value){TL_VALUE_BOOL, .integer = object == Py_True};
    if (value->kind != TL_VALUE_NONE || object == Py_None) return true;
    if (PyList_Check(object) || PyTuple_Check(object)) return to_list(object, value, kept);
    if (PyUnicode_Check(object)) {
        Py_ssize_t bytes = 0;
        const char *text = PyUnicode_AsUTF8AndSize(object, &bytes);
        *value = (tl_value){TL_VALUE_TEXT, bytes, .text = text};
        return text != NULL;
    }
    tl_dtype dtype = TL_DTYPE_AUTO;
    conversion outcome = MISMATCH;
    if (!PyFloat_Check(object)) {
        value->kind = TL_VALUE_INTEGER;
        outcome = to_int(object, &value->integer);
    }
    if (outcome == MISMATCH) {
        value->kind = TL_VALUE_REAL;
        outcome = to_float(object, &value->real);
    }
    if (outcome == MISMATCH) {
        value->kind = TL_VALUE_DTYPE;
        outcome = to_dtype(object, &dtype);
        value->integer = dtype;
    }
    if (outcome == MISMATCH) {
        value->kind = TL_VALUE_DEVICE;
        outcome = to_device(object, &value->device);
    }
    if (outcome == MISMATCH)
        PyErr_Format(PyExc_RuntimeError, "an extension's op cannot take a %S", (PyObject *)Py_TYPE(object));
    return outcome == CONVERTED;
}

static PyObject *from_value(const tl_value *value) {
    switch (value->kind) {
    case TL_VALUE_NONE: Py_RETURN_NONE;
    case TL_VALUE_TENSOR: return wrap(value->tensor);
    case TL_VALUE_BOOL: return PyBool_FromLong(value->integer);
    case TL_VALUE_INTEGER: return PyLong_FromLongLong(value->integer);
    case TL_VALUE_REAL: return PyFloat_FromDouble(value->real);
    case TL_VALUE_TEXT: return PyUnicode_FromStringAndSize(value->text, value->count);
    case TL_VALUE_DTYPE: return dtype_object((tl_dtype)value->integer);
    case TL_VALUE_DEVICE: return device_object(value->device);
    default: break;
    }
    bool is_list = value->kind == TL_VALUE_LIST;
    PyObject *all = (is_list ? PyList_New : PyTuple_New)(value->count);
    for (Py_ssize_t i = 0; all && i < value->count; i++) {
        PyObject *item = from_value(&value->items[i]);
        if (!item || (is_list ? PyList_SetItem : PyTuple_SetItem)(all, i, item) < 0) Py_CLEAR(all);
    }
    return all;
}

static void receive(void *result, const tl_value *value) {
    PyGILState_STATE state = PyGILState_Ensure();
    *(PyObject **)result = from_value(value);
    PyGILState_Release(state);
}

/* As in PyTorch, other threads go on while a kernel runs. */
static PyObject *call_kernel(PyObject *capsule, PyObject *const *args, Py_ssize_t count) {
    const tl_registration *op = PyCapsule_GetPointer(capsule, REGISTRATION);
    tl_value *items = PyMem_Malloc((size_t)count * sizeof *items);
    if (!items) return PyErr_NoMemory();
    PyObject *kept = NULL, *result = NULL;
    bool converted = true;
    for (Py_ssize_t i = 0; converted && i < count; i++) converted = to_value(args[i], &items[i], &kept);
    if (converted) {
        PyThreadState *state = PyEval_SaveThread();
        op->kernel(op->context, &(tl_value){TL_VALUE_TUPLE, count, .items = items}, receive, (void *)&result);
        PyEval_RestoreThread(state);
    }
    Py_XDECREF(kept);
    PyMem_Free(items);
    return result ? result : raise_error();
}

static PyObject *kernel_object(const tl_registration *op) {
    static PyMethodDef definition = {"kernel", (PyCFunction)(void (*)(void))call_kernel, METH_FASTCALL, NULL};
    if (!op->kernel) Py_RETURN_NONE;
    PyObject *capsule = PyCapsule_New((void *)op, REGISTRATION, NULL);
    PyObject *function = capsule ? PyCFunction_NewEx(&definition, capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    return function;
}

/* The name, schema, key and kernel of each registration since the last call. */
static PyObject *new_registrations(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    static const tl_registration *seen;
    PyObject *all = PyList_New(0);
    for (const tl_registration *op; all && (op = tl_next_registration(seen)); seen = op)
        if (!keep(Py_BuildValue("szzN", op->name, op->schema, op->key, kernel_object(op)), &all)) Py_CLEAR(all);
    return all;
}

typedef struct {
    tl_device_type type;
    bool tracked;
} summary;

static void look_at(PyObject *object, summary *all) {
    if (!is_tensor(object)) return;
    tl_device_type type = tl_device_of(handle_of(object)).type;
    if (type > all->type) all->type = type;
    all->tracked |= tl_is_tracked(handle_of(object));
}

/* For a tuple of arguments: twice the number of their type of device, plus 1 if the call must be recorded. It is 0 if
 * a mode, a subclass or autocast may have a say. */
static PyObject *plain_call(PyObject *Py_UNUSED(module), PyObject *args) {
    summary all = {TL_CPU, false};
    for (Py_ssize_t i = 0, count = PyTuple_Size(args); i < count; i++) {
        PyObject *item = PyTuple_GetItem(args, i);
        look_at(item, &all);
        for (Py_ssize_t k = 0; PyList_Check(item) && k < PyList_Size(item); k++) look_at(PyList_GetItem(item, k), &all);
        for (Py_ssize_t k = 0; PyTuple_Check(item) && k < PyTuple_Size(item); k++)
            look_at(PyTuple_GetItem(item, k), &all);
    }
    if (PyErr_Occurred()) return NULL;
    return PyLong_FromLong(entrance_watchers || tl_autocast_dtype(all.type) ? 0 : 2 * all.type + all.tracked);
}

PyMethodDef kernel_functions[] = {
    {"_new_registrations", new_registrations, METH_NOARGS, NULL}, {"_plain_call", plain_call, METH_O, NULL}, {0}};
