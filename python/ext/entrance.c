/* The one entrance of every op: functions, methods, operators, indexing and attributes all ask here whether something
 * intercepts the call. tallow/_core/entrance.py has the stack of interceptors, and decides among them. */
#include "binding.h"

int entrance_watchers;
static int open_modes; /* on all threads */
static PyObject *handler, *function_hook, *dispatch_hook, *no_override;
static PyTypeObject *plain_subclass; /* the latest that was found to override nothing, which is mostly Parameter */

static PyObject *overrides_nothing(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return Py_NewRef(Py_NotImplemented);
}

/* The types that make up most arguments, and would fail the lookup slowly. */
static bool is_plain(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    return type == tensor_type || type == &PyLong_Type || type == &PyFloat_Type || type == &PyBool_Type ||
           type == plain_subclass || object == Py_None || type == &PyUnicode_Type || type == &PySlice_Type;
}

static bool has_hook(PyObject *object, PyObject *name) {
    PyObject *hook = PyObject_GetAttr((PyObject *)Py_TYPE(object), name);
    if (!hook) PyErr_Clear();
    Py_XDECREF(hook);
    return hook && hook != no_override;
}

static bool overrides(PyObject *object, bool any_class) {
    if (is_plain(object) || !(any_class || is_tensor(object))) return false;
    if (!is_tensor(object)) return has_hook(object, function_hook);
    if (has_hook(object, function_hook) || has_hook(object, dispatch_hook)) return true;
    PyObject *previous = (PyObject *)plain_subclass;
    plain_subclass = (PyTypeObject *)Py_NewRef((PyObject *)Py_TYPE(object));
    Py_XDECREF(previous);
    return false;
}

static bool holds_overrider(PyObject *object, bool any_class) {
    if (is_plain(object)) return false;
    if (!PyList_Check(object) && !PyTuple_Check(object)) return overrides(object, any_class);
    for (Py_ssize_t i = 0; PyList_Check(object) && i < PyList_Size(object); i++)
        if (overrides(PyList_GetItem(object, i), any_class)) return true;
    for (Py_ssize_t i = 0; PyTuple_Check(object) && i < PyTuple_Size(object); i++)
        if (overrides(PyTuple_GetItem(object, i), any_class)) return true;
    return false;
}

static Py_ssize_t keyword_count(const python_call *call) { return call->keywords ? PyTuple_Size(call->keywords) : 0; }

static bool has_overrider(const python_call *call, bool any_class) {
    for (Py_ssize_t i = 0; i < call->count + keyword_count(call); i++)
        if (holds_overrider(call->args[i], any_class)) return true;
    return call->self && overrides(call->self, any_class);
}

static PyObject *hand_over(PyObject *to, const public_op *op, const python_call *call) {
    Py_ssize_t first = call->self != NULL;
    PyObject *args = PyTuple_New(first + call->count), *keywords = PyDict_New();
    bool built = args && keywords;
    for (Py_ssize_t i = -first; built && i < call->count; i++)
        PyTuple_SetItem(args, first + i, Py_NewRef(i < 0 ? call->self : call->args[i]));
    for (Py_ssize_t i = 0; built && i < keyword_count(call); i++)
        built = PyDict_SetItem(keywords, PyTuple_GetItem(call->keywords, i), call->args[call->count + i]) == 0;
    PyObject *function = op->function ? Py_NewRef(op->function) : PyUnicode_FromString(op->name);
    PyObject *computes = op->computes ? Py_True : Py_False;
    PyObject *result =
        built && function ? PyObject_CallFunctionObjArgs(to, function, args, keywords, computes, NULL) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(args);
    Py_XDECREF(keywords);
    return result;
}

bool offer_call(const public_op *op, const python_call *call, bool any_class, PyObject **result) {
    if (!handler || !(open_modes || has_overrider(call, any_class))) return false;
    *result = hand_over(handler, op, call);
    if (*result != handler) return true;
    Py_CLEAR(*result);
    return false;
}

static PyObject *imported(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name),
             *found = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return found;
}

PyObject *call_with_layout(const public_op *op, const python_call *call) {
    PyObject *maker = imported("tallow._core.sparse", "with_layout"),
             *result = maker ? hand_over(maker, op, call) : NULL;
    Py_XDECREF(maker);
    return result;
}

void tell_of_lending(PyObject *tensor) {
    if (!open_modes) return;
    PyObject *tell = imported("tallow._core.entrance", "tell_of_lending");
    if (!tell || status_of(PyObject_CallFunctionObjArgs(tell, tensor, NULL)) < 0) PyErr_WriteUnraisable(tell);
    Py_XDECREF(tell);
}

/* For ops that are written in Python: whether a call is worth offering to the handler. */
static PyObject *is_watched(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    return PyBool_FromLong(open_modes || has_overrider(&(python_call){NULL, args, count, keywords}, true));
}

static PyObject *set_handler(PyObject *module, PyObject *function) {
    if (!(function_hook = PyUnicode_InternFromString("__torch_function__"))) return NULL;
    if (!(dispatch_hook = PyUnicode_InternFromString("__torch_dispatch__"))) return NULL;
    if (!(no_override = PyObject_GetAttrString(module, "_disabled_torch_function_impl"))) return NULL;
    handler = Py_NewRef(function);
    Py_RETURN_NONE;
}

/* (the change in the number of open modes, and in that of the subclasses which override ops) */
static PyObject *add_watchers(PyObject *Py_UNUSED(module), PyObject *args) {
    int modes, subclasses;
    if (!PyArg_ParseTuple(args, "ii", &modes, &subclasses)) return NULL;
    open_modes += modes;
    entrance_watchers += modes + subclasses;
    Py_RETURN_NONE;
}

PyMethodDef entrance_functions[] = {
    {"_set_handler", set_handler, METH_O, NULL},
    {"_add_watchers", add_watchers, METH_VARARGS, NULL},
    {"_is_watched", FASTCALL(is_watched), NULL},
    {"_disabled_torch_function_impl", overrides_nothing, METH_VARARGS, NULL},
    {0},
};
