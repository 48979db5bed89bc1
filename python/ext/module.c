/* The module tallow._C. */
#include "binding.h"

#include <dlfcn.h>

#include "tallow/python.h"

/* The limited API cannot ask whether this thread holds the GIL, and a thread of some other extension may not. Every
 * CPython exports the function that can. */
static int (*holds_gil)(void);

static void *release_gil(void) { return holds_gil() ? PyEval_SaveThread() : NULL; }

static void acquire_gil(void *state) {
    if (state) PyEval_RestoreThread(state);
}

static int add_exports(PyObject *module) {
    PyObject *names = PyList_New(0);
    for (const char *const *name = generated_exports; names && *name; name++) {
        PyObject *text = PyUnicode_FromString(*name);
        if (!text || PyList_Append(names, text) < 0) Py_CLEAR(names);
        Py_XDECREF(text);
    }
    int status = names ? PyModule_AddObjectRef(module, "__all__", names) : -1;
    Py_XDECREF(names);
    return status;
}

static tl_tensor *unwrap(PyObject *object) { return is_tensor(object) ? handle_of(object) : NULL; }

static int add_api(PyObject *module) {
    static tl_python_api api = {wrap, unwrap};
    PyObject *capsule = PyCapsule_New(&api, "tallow._C._API", NULL);
    int status = capsule ? PyModule_AddObjectRef(module, "_API", capsule) : -1;
    Py_XDECREF(capsule);
    return status;
}

PyMODINIT_FUNC PyInit__C(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tallow._C", .m_size = -1,
                                     .m_methods = generated_functions};
    PyObject *module = init_values() == 0 ? PyModule_Create(&definition) : NULL;
    if (!module) return NULL;
    PyMethodDef *tables[] = {data_functions,        autograd_functions, device_functions,
                             safetensors_functions, dlpack_functions,   subclass_functions};
    bool ready = init_tensor_type(module) == 0 && add_exports(module) == 0 && add_api(module) == 0;
    for (int i = 0; ready && i < COUNT_OF(tables); i++) ready = PyModule_AddFunctions(module, tables[i]) == 0;
    if (!ready) {
        Py_DECREF(module);
        return NULL;
    }
    holds_gil = (int (*)(void))dlsym(RTLD_DEFAULT, "PyGILState_Check");
    if (holds_gil) tl_set_host_lock(release_gil, acquire_gil);
    return module;
}
