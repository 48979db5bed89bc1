/* The module tallow._C. */
#include "signature.h"

#include <dlfcn.h>

#include "tallow/python.h"

/* The limited API cannot ask whether this thread holds the GIL, and a thread of some other extension may not. Every
 * CPython exports the function that can. */
static int (*holds_gil)(void);

static void *release_gil(void) { return holds_gil() ? PyEval_SaveThread() : NULL; }

static void acquire_gil(void *state) {
    if (state) PyEval_RestoreThread(state);
}

int warn_caller(const char *message) {
    PyObject *module = PyImport_ImportModule("tallow._caller");
    int status = status_of(module ? PyObject_CallMethod(module, "warn", "s", message) : NULL);
    Py_XDECREF(module);
    return status;
}

static tl_status warn(const char *message) {
    PyGILState_STATE state = PyGILState_Ensure();
    bool done = PyErr_Occurred() || warn_caller(message) == 0;
    PyGILState_Release(state);
    return done ? TL_OK : callback_failed();
}

static PyObject *new_function(table_entry *entry, PyObject *module) {
    PyObject *name = PyUnicode_FromString(entry->home);
    PyObject *function = name ? PyCFunction_NewEx(&entry->definition, module, name) : NULL;
    Py_XDECREF(name);
    return function;
}

static int add_ops(PyObject *module) {
    PyObject *exports = Py_BuildValue("[s]", "Tensor");
    int status = exports ? PyModule_AddObjectRef(module, "__all__", exports) : -1;
    for (table_entry *entry = op_table; status == 0 && entry->attribute; entry++) {
        entry->op.function =
            is_method(entry) ? PyDescr_NewMethod(tensor_type, &entry->definition) : new_function(entry, module);
        PyObject *owner = is_method(entry) ? (PyObject *)tensor_type : module;
        PyObject *name = entry->op.function ? PyUnicode_InternFromString(entry->attribute) : NULL;
        status = name ? PyObject_SetAttr(owner, name, entry->op.function) : -1;
        if (status == 0 && entry->how == AS_FUNCTION && entry->attribute[0] != '_')
            status = PyList_Append(exports, name);
        Py_XDECREF(name);
    }
    Py_XDECREF(exports);
    return status;
}

static tl_tensor *unwrap(PyObject *object) {
    if (!is_tensor(object)) return NULL;
    tell_of_lending(object);
    return handle_of(object);
}

static int add_api(PyObject *module) {
    static tl_python_api api = {wrap, unwrap};
    PyObject *capsule = PyCapsule_New(&api, "tallow._C._API", NULL);
    int status = capsule ? PyModule_AddObjectRef(module, "_API", capsule) : -1;
    Py_XDECREF(capsule);
    return status;
}

PyMODINIT_FUNC PyInit__C(void) {
    static PyMethodDef own_functions[] = {{"_bind", FASTCALL(bind_arguments), NULL}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tallow._C", .m_size = -1,
                                     .m_methods = own_functions};
    PyObject *module = init_values() == 0 ? PyModule_Create(&definition) : NULL;
    if (!module) return NULL;
    PyMethodDef *tables[] = {data_functions,        autograd_functions, device_functions,
                             safetensors_functions, dlpack_functions,   entrance_functions,
                             member_functions,      system_functions,   kernel_functions};
    bool ready =
        init_tensor_type(module) == 0 && add_node_type(module) == 0 && add_ops(module) == 0 && add_api(module) == 0;
    for (int i = 0; ready && i < COUNT_OF(tables); i++) ready = PyModule_AddFunctions(module, tables[i]) == 0;
    if (!ready) {
        Py_DECREF(module);
        return NULL;
    }
    holds_gil = (int (*)(void))dlsym(RTLD_DEFAULT, "PyGILState_Check");
    if (holds_gil) tl_set_host_lock(release_gil, acquire_gil);
    tl_set_warning_handler(warn);
    return module;
}
