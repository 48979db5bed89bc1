/* Offering a call to the subclasses of Tensor among its arguments. tallow/overrides.py has the protocol. */
#include "binding.h"

PyObject *subclass_handler;
static PyObject *plain_subclass; /* Parameter, which overrides nothing and is too common to ask about */

static bool is_of_subclass(PyObject *object) {
    return Py_TYPE(object) != tensor_type && (PyObject *)Py_TYPE(object) != plain_subclass && is_tensor(object);
}

static bool holds_subclass(PyObject *object) {
    for (Py_ssize_t i = 0; PyList_Check(object) && i < PyList_Size(object); i++)
        if (is_of_subclass(PyList_GetItem(object, i))) return true;
    for (Py_ssize_t i = 0; PyTuple_Check(object) && i < PyTuple_Size(object); i++)
        if (is_of_subclass(PyTuple_GetItem(object, i))) return true;
    return is_of_subclass(object);
}

static PyObject *offer(PyObject *handler, const char *name, PyObject *self, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords) {
    Py_ssize_t named = keywords ? PyTuple_Size(keywords) : 0, first = self != NULL;
    PyObject *tuple = PyTuple_New(first + count), *dict = PyDict_New();
    bool built = tuple && dict;
    for (Py_ssize_t i = -first; built && i < count; i++)
        PyTuple_SetItem(tuple, first + i, Py_NewRef(i < 0 ? self : args[i]));
    for (Py_ssize_t i = 0; built && i < named; i++)
        built = PyDict_SetItem(dict, PyTuple_GetItem(keywords, i), args[count + i]) == 0;
    PyObject *result =
        built ? PyObject_CallFunction(handler, "sOOO", name, self ? Py_True : Py_False, tuple, dict) : NULL;
    Py_XDECREF(tuple);
    Py_XDECREF(dict);
    return result;
}

PyObject *offer_to_subclasses(const char *name, PyObject *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords) {
    Py_ssize_t total = count + (keywords ? PyTuple_Size(keywords) : 0);
    bool found = self && is_of_subclass(self);
    for (Py_ssize_t i = 0; i < total && !found; i++) found = holds_subclass(args[i]);
    return found ? offer(subclass_handler, name, self, args, count, keywords) : Py_NewRef(Py_NotImplemented);
}

PyObject *offer_to_others(const char *name, PyObject *self, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    PyObject *module = PyImport_ImportModule("tallow._core.entrance");
    PyObject *handler = module ? PyObject_GetAttrString(module, "_offer") : NULL;
    PyObject *result = handler ? offer(handler, name, self, args, count, keywords) : NULL;
    Py_XDECREF(handler);
    Py_XDECREF(module);
    return result;
}

static PyObject *watch_subclasses(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *handler, *plain;
    if (!PyArg_ParseTuple(args, "OO", &handler, &plain)) return NULL;
    if (!subclass_handler) subclass_handler = Py_NewRef(handler), plain_subclass = Py_NewRef(plain);
    Py_RETURN_NONE;
}

static PyObject *overrides_nothing(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return Py_NewRef(Py_NotImplemented);
}

PyMethodDef subclass_functions[] = {
    {"_watch_subclasses", watch_subclasses, METH_VARARGS, NULL},
    {"_disabled_torch_function_impl", overrides_nothing, METH_VARARGS, NULL},
    {0},
};
