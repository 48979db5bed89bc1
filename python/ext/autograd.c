/* Backward passes, and the Python code that they call: hooks and custom functions. The pass runs on the caller's
 * thread, so an exception that a callback raises simply stays set until the pass has returned. */
#include "binding.h"

#include <structmember.h>

static void free_lists(tl_tensors *lists, int count) {
    for (int i = 0; i < count; i++) PyMem_Free((void *)lists[i].items);
}

static bool unwrap_tuples(PyObject *const *tuples, tl_tensors *lists, int count) {
    for (int i = 0; i < count; i++)
        if (!unwrap_tuple(tuples[i], &lists[i])) return free_lists(lists, i + 1), false;
    return true;
}

static PyObject *run_backward(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *tuples[3]; /* outputs, seeds and inputs */
    int retain_graph, create_graph, accumulate;
    tl_tensors lists[3];
    if (!PyArg_ParseTuple(args, "OOOppp", &tuples[0], &tuples[1], &tuples[2], &retain_graph, &create_graph,
                          &accumulate) ||
        !unwrap_tuples(tuples, lists, 3))
        return NULL;
    tl_backward_options options = {retain_graph, create_graph};
    tl_scope scope = tl_scope_begin(NULL);
    PyObject *result = !accumulate ? wrap_list(tl_gradients(lists[0], lists[1], lists[2], options))
                       : tl_backward_from(lists[0], lists[1], lists[2], options) == TL_OK ? PyTuple_New(0)
                                                                                          : raise_error();
    tl_scope_end(scope);
    free_lists(lists, 3);
    return result;
}

/* Takes the reference to what a callback gave, and gives one to its handle; TL_NONE for None, and NULL on failure. */
static tl_tensor *take_handle(PyObject *object) {
    tl_tensor *handle = !object             ? NULL
                        : object == Py_None ? TL_NONE
                        : is_tensor(object) ? tl_retain(handle_of(object))
                                            : NULL;
    if (object && !handle)
        PyErr_Format(PyExc_TypeError, "expected a Tensor or None, but the callback returned %S",
                     (PyObject *)Py_TYPE(object));
    Py_XDECREF(object);
    if (!handle) callback_failed();
    return handle;
}

static PyObject *call_with_tensor(PyObject *function, tl_tensor *t) {
    Py_INCREF(function); /* it may remove itself */
    PyObject *argument = wrap(t), *result = argument ? PyObject_CallFunctionObjArgs(function, argument, NULL) : NULL;
    Py_XDECREF(argument);
    Py_DECREF(function);
    return result;
}

static tl_status call_hook(void *function, tl_tensor *value, tl_tensor **replacement) {
    PyGILState_STATE state = PyGILState_Ensure();
    tl_tensor *result = take_handle(call_with_tensor(function, value));
    PyGILState_Release(state);
    if (result != TL_NONE) *replacement = result;
    return result ? TL_OK : TL_ERR_CALLBACK;
}

typedef struct {
    visitproc visit;
    void *state;
} visitor;

static int visit_context(void *context, void *state) {
    return ((visitor *)state)->visit(context, ((visitor *)state)->state);
}
int visit_hooks(tl_tensor *t, visitproc visit, void *state) {
    return tl_visit_hooks(t, call_hook, visit_context, &(visitor){visit, state});
}

static void free_hook(void *hook) { tl_hook_free(hook); }

static PyObject *add_hook(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *tensor, *function;
    int accumulated;
    if (!PyArg_ParseTuple(args, "O!Op", tensor_type, &tensor, &function, &accumulated)) return NULL;
    tl_hook *hook = tl_add_hook(handle_of(tensor), accumulated ? TL_HOOK_ACCUMULATED : TL_HOOK_GRADIENT, call_hook,
                                Py_NewRef(function), drop_reference);
    return hook ? handle_object(hook, "tl_hook", free_hook) : raise_error();
}

/* Calls function(made, got), which gives a gradient or None for each of `made`. */
static tl_status call_node_hook(void *function, tl_tensors got, tl_tensors made, tl_tensor **replacements) {
    PyGILState_STATE state = PyGILState_Ensure();
    Py_INCREF(function); /* it may remove itself */
    PyObject *given = PyObject_CallFunction(function, "NN", wrap_list(made), wrap_list(got));
    Py_DECREF(function);
    bool done = given != NULL;
    for (int i = 0; done && i < made.count; i++)
        done = (replacements[i] = take_handle(PySequence_GetItem(given, i))) != NULL;
    Py_XDECREF(given);
    PyGILState_Release(state);
    return done ? TL_OK : callback_failed();
}

static PyObject *add_node_hook(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *function;
    int before;
    tl_node *node =
        PyArg_ParseTuple(args, "OOp", &capsule, &function, &before) ? PyCapsule_GetPointer(capsule, "tl_node") : NULL;
    if (!node) return NULL;
    tl_hook *hook =
        (before ? tl_add_node_prehook : tl_add_node_hook)(node, call_node_hook, Py_NewRef(function), drop_reference);
    return hook ? handle_object(hook, "tl_hook", free_hook) : raise_error();
}

static void release_node(void *node) { tl_node_release(node); }
static PyObject *node_object(tl_node *node) { return handle_object(tl_node_retain(node), "tl_node", release_node); }

/* Calls context._run_backward(node, grads, needs), which gives a tuple with a gradient or None for each input. */
static tl_status call_backward(void *context, tl_node *node, tl_tensors grads, const bool *needs, tl_tensor **results) {
    PyGILState_STATE state = PyGILState_Ensure();
    int count = tl_node_input_count(node);
    PyObject *given = PyObject_CallMethod(context, "_run_backward", "NNy#", node_object(node), wrap_list(grads),
                                          (const char *)needs, (Py_ssize_t)count);
    bool done = given != NULL;
    for (int i = 0; done && i < count; i++) done = (results[i] = take_handle(PySequence_GetItem(given, i))) != NULL;
    Py_XDECREF(given);
    PyGILState_Release(state);
    return done ? TL_OK : callback_failed();
}

static PyObject *record_function(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    PyObject *context, *tuples[4];
    tl_tensors lists[4];
    if (!PyArg_ParseTuple(args, "sOOOOO", &name, &context, &tuples[0], &tuples[1], &tuples[2], &tuples[3]) ||
        !unwrap_tuples(tuples, lists, 4))
        return NULL;
    tl_scope scope = tl_scope_begin(NULL);
    tl_function function = {name,     call_backward, Py_NewRef(context), drop_reference,
                            lists[0], lists[1],      lists[2],           lists[3]};
    PyObject *outputs = wrap_list(tl_record_function(&function));
    tl_scope_end(scope);
    free_lists(lists, 4);
    return outputs;
}

static PyObject *grad_fn(PyObject *Py_UNUSED(module), PyObject *tensor) {
    return is_tensor(tensor) ? node_object(tl_grad_fn(handle_of(tensor)))
                             : PyErr_Format(PyExc_TypeError, "expected a Tensor");
}

/* (address, name, the custom function's context or None, [(next node, its output)]) */
static PyObject *describe_node(PyObject *Py_UNUSED(module), PyObject *capsule) {
    tl_node *node = PyCapsule_GetPointer(capsule, "tl_node");
    PyObject *edges = node ? PyList_New(tl_node_input_count(node)) : NULL;
    for (int i = 0, output; edges && i < tl_node_input_count(node); i++) {
        tl_node *next = tl_node_next(node, i, &output);
        PyObject *pair = Py_BuildValue("Ni", node_object(next), output);
        if (!pair || PyList_SetItem(edges, i, pair) < 0) Py_CLEAR(edges);
    }
    if (!edges) return NULL;
    PyObject *context = tl_node_context(node, call_backward);
    return Py_BuildValue("NsON", PyLong_FromVoidPtr(node), tl_node_name(node), context ? context : Py_None, edges);
}

/* A dictionary that lives as long as the node of an op. */
static PyObject *node_metadata(PyObject *Py_UNUSED(module), PyObject *capsule) {
    tl_node *node = PyCapsule_GetPointer(capsule, "tl_node");
    PyObject *entries = node ? tl_node_context(node, NULL) : NULL;
    if (!node || entries) return Py_XNewRef(entries);
    if (!(entries = PyDict_New())) return NULL;
    return tl_set_node_context(node, entries, drop_reference) == TL_OK ? Py_NewRef(entries) : raise_error();
}

/* The base of Node. It shows the garbage collector the hooks of a node that nothing else holds. */
typedef struct {
    PyObject_HEAD PyObject *capsule;
} node_holder;

static int holder_traverse(PyObject *self, visitproc visit, void *arg) {
    PyObject *capsule = ((node_holder *)self)->capsule;
    Py_VISIT(Py_TYPE(self));
    if (!capsule || Py_REFCNT(capsule) > 1 || !PyCapsule_IsValid(capsule, "tl_node")) return 0;
    return tl_visit_node(PyCapsule_GetPointer(capsule, "tl_node"), drop_reference, visit_context,
                         &(visitor){visit, arg});
}

static void holder_dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_CLEAR(((node_holder *)self)->capsule);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

int add_node_type(PyObject *module) {
    static PyMemberDef members[] = {{"_handle", T_OBJECT, offsetof(node_holder, capsule), 0, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_traverse, holder_traverse}, {Py_tp_dealloc, holder_dealloc}, {Py_tp_members, members}, {0}};
    PyType_Spec spec = {"tallow._C._NodeHolder", sizeof(node_holder), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    PyObject *type = PyType_FromSpec(&spec);
    int status = PyModule_AddObjectRef(module, "_NodeHolder", type);
    Py_XDECREF(type);
    return status;
}

/* The context is a function that turns a tensor into a function which gives it back. */
static void *pack_saved(void *function, tl_tensor *t) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *packed = call_with_tensor(function, t);
    PyGILState_Release(state);
    if (!packed) callback_failed();
    return packed;
}

static tl_tensor *unpack_saved(void *packed) {
    PyGILState_STATE state = PyGILState_Ensure();
    tl_tensor *t = take_handle(PyObject_CallNoArgs(packed));
    PyGILState_Release(state);
    return t == TL_NONE ? (tl_fail(TL_ERR_TYPE, "an unpack hook returned None"), NULL) : t;
}

static PyObject *set_save_hook(PyObject *Py_UNUSED(module), PyObject *function) {
    static _Thread_local tl_save_hooks hooks = {pack_saved, unpack_saved, drop_reference, NULL};
    PyObject *previous = hooks.context;
    hooks.context = function == Py_None ? NULL : Py_NewRef(function);
    tl_set_save_hooks(hooks.context ? &hooks : NULL);
    return previous ? previous : Py_NewRef(Py_None);
}

static PyObject *describer;

static char *describe_call(void) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *text = PyObject_CallNoArgs(describer);
    const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    char *copy = bytes ? strdup(bytes) : NULL;
    if (!bytes) PyErr_WriteUnraisable(describer);
    Py_XDECREF(text);
    PyGILState_Release(state);
    return copy;
}

static PyObject *set_anomaly_detection(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *function, *previous = describer;
    int check_nan;
    if (!PyArg_ParseTuple(args, "Op", &function, &check_nan)) return NULL;
    if (function != Py_None) describer = Py_NewRef(function);
    if (function != Py_None) Py_XDECREF(previous);
    tl_set_anomaly_detection(function == Py_None ? NULL : describe_call, check_nan);
    Py_RETURN_NONE;
}

PyMethodDef autograd_functions[] = {
    {"_run_backward", run_backward, METH_VARARGS, NULL},
    {"_add_hook", add_hook, METH_VARARGS, NULL},
    {"_add_node_hook", add_node_hook, METH_VARARGS, NULL},
    {"_record_function", record_function, METH_VARARGS, NULL},
    {"_grad_fn", grad_fn, METH_O, NULL},
    {"_describe_node", describe_node, METH_O, NULL},
    {"_node_metadata", node_metadata, METH_O, NULL},
    {"_swap_tensors", swap_tensors, METH_VARARGS, NULL},
    {"_set_save_hook", set_save_hook, METH_O, NULL},
    {"_set_anomaly_detection", set_anomaly_detection, METH_VARARGS, NULL},
    {0},
};
