/* The methods of nn.Module that every layer's every call goes through: the call itself, and the lookup of parameters,
 * buffers and children, which are kept in three tables and nowhere else. */
#include "binding.h"

#include <dlfcn.h>

enum { FIRST_TABLE, FIRST_HOOKS = 3, GETATTR = 7, FORWARD };
static const char *const spellings[] = {"_parameters",         "_buffers",           "_modules",
                                        "_forward_hooks",      "_forward_pre_hooks", "_backward_hooks",
                                        "_backward_pre_hooks", "__getattr__",        "forward"};
static PyObject *names[COUNT_OF(spellings)], *our_getattr, *global_hooks, *call_with_hooks;

/* The ordinary lookup, which gives NULL with no exception for a name that is absent. Only 3.11 needs it. */
static PyObject *(*quiet_lookup)(PyObject *object, PyObject *name, PyObject *dict, int quiet);

/* NULL with no exception if the table has no such entry. Libraries put mappings of their own in a table's place. */
static PyObject *entry_of(PyObject *table, PyObject *name) {
    if (PyDict_CheckExact(table)) return Py_XNewRef(PyDict_GetItemWithError(table, name));
    Py_INCREF(table);
    PyObject *entry = PySequence_Contains(table, name) > 0 ? PyObject_GetItem(table, name) : NULL;
    Py_DECREF(table);
    return entry;
}

static PyObject *no_attribute(PyObject *module, PyObject *name) {
    PyObject *type_name = PyErr_Occurred() ? NULL : PyType_GetName(Py_TYPE(module));
    if (type_name) PyErr_Format(PyExc_AttributeError, "%R object has no attribute %R", type_name, name);
    Py_XDECREF(type_name);
    return NULL;
}

static PyObject *find_member(PyObject *module, PyObject *name) {
    PyObject *own = PyObject_GenericGetDict(module, NULL), *member = NULL;
    if (!own) return NULL;
    for (int i = FIRST_TABLE; i < FIRST_HOOKS && !member && !PyErr_Occurred(); i++) {
        PyObject *table = PyDict_GetItemWithError(own, names[i]);
        if (table) member = entry_of(table, name);
    }
    Py_DECREF(own);
    return member ? member : no_attribute(module, name);
}

/* Before it tries __getattr__, Python 3.11 builds an AttributeError, which takes ten times as long as the lookup. This
 * goes straight on to the tables, unless the class has a __getattr__ of its own. */
static PyObject *find_attribute(PyObject *module, PyObject *name) {
    PyObject *found = quiet_lookup(module, name, NULL, true);
    if (found || PyErr_Occurred()) return found;
    PyObject *getattr = PyObject_GetAttr((PyObject *)Py_TYPE(module), names[GETATTR]);
    bool is_ours = getattr == our_getattr;
    Py_XDECREF(getattr);
    return is_ours ? find_member(module, name) : no_attribute(module, name);
}

/* -1 on an error. */
static int has_hooks(PyObject *module) {
    PyObject *own = PyObject_GenericGetDict(module, NULL);
    int found = own ? PyObject_IsTrue(global_hooks) : -1;
    for (int i = FIRST_HOOKS; i < GETATTR && !found; i++) {
        PyObject *hooks = Py_XNewRef(PyDict_GetItemWithError(own, names[i]));
        if (!hooks) hooks = PyObject_GetAttr(module, names[i]); /* a wrapper may lend those of what it wraps */
        found = hooks ? PyObject_IsTrue(hooks) : -1;
        Py_XDECREF(hooks);
    }
    Py_XDECREF(own);
    return found;
}

static PyObject *call_module(PyObject *module, PyObject *args, PyObject *keywords) {
    int hooked = has_hooks(module);
    if (hooked < 0) return NULL;
    if (hooked)
        return PyObject_CallFunction(call_with_hooks, "OON", module, args,
                                     keywords ? PyDict_Copy(keywords) : PyDict_New());
    PyObject *forward = PyObject_GetAttr(module, names[FORWARD]);
    PyObject *result = forward ? PyObject_Call(forward, args, keywords) : NULL;
    Py_XDECREF(forward);
    return result;
}

static PyObject *module_methods(PyObject *Py_UNUSED(module), PyObject *args) {
    static PyMethodDef call = {"__call__", (PyCFunction)(void (*)(void))call_module, METH_VARARGS | METH_KEYWORDS,
                               "__call__($self, /, *args, **kwargs)\n--\n\nRuns `forward`, and any hooks."};
    static PyMethodDef getattr = {"__getattr__", find_member, METH_O, "A parameter, a buffer or a child."};
    static PyMethodDef getattribute = {"__getattribute__", find_attribute, METH_O, "Any attribute or member."};
    if (!PyArg_ParseTuple(args, "OO", &global_hooks, &call_with_hooks)) return NULL;
    Py_INCREF(global_hooks);
    Py_INCREF(call_with_hooks);
    for (int i = 0; i < COUNT_OF(names); i++)
        if (!(names[i] = PyUnicode_InternFromString(spellings[i]))) return NULL;
    if (!(our_getattr = PyDescr_NewMethod(&PyBaseObject_Type, &getattr))) return NULL;
    if (Py_Version < 0x030C0000) *(void **)&quiet_lookup = dlsym(RTLD_DEFAULT, "_PyObject_GenericGetAttrWithDict");
    PyObject *caller = PyDescr_NewMethod(&PyBaseObject_Type, &call);
    if (!quiet_lookup) return Py_BuildValue("{sNsO}", call.ml_name, caller, getattr.ml_name, our_getattr);
    return Py_BuildValue("{sNsOsN}", call.ml_name, caller, getattr.ml_name, our_getattr, getattribute.ml_name,
                         PyDescr_NewMethod(&PyBaseObject_Type, &getattribute));
}

PyMethodDef member_functions[] = {
    {"_module_methods", module_methods, METH_VARARGS,
     "Gives those methods by name. It takes the table of global hooks, and what makes a call that has hooks."},
    {0},
};
