/* The Tensor type: its life, its attributes, and the methods that are not ops. */
#include "binding.h"

#include <structmember.h>

PyTypeObject *tensor_type;

static PyObject *new_wrapper(PyTypeObject *type, tl_tensor *t) {
    tl_retain(t); /* first, as allocating may run the collector, and with it any code */
    tensor_object *self = (tensor_object *)PyType_GenericAlloc(type, 0);
    if (!self) return tl_release(t), NULL;
    self->handle = t;
    *tl_wrapper_slot(t) = self;
    return (PyObject *)self;
}

PyObject *wrap(tl_tensor *t) {
    if (!t) return raise_error();
    if (t == TL_NONE) Py_RETURN_NONE;
    PyObject *existing = *tl_wrapper_slot(t);
    return existing && Py_REFCNT(existing) > 0 ? Py_NewRef(existing) : new_wrapper(tensor_type, t);
}

PyObject *wrap_list(tl_tensors list) {
    if (!list.items) return raise_error();
    PyObject *tuple = PyTuple_New(list.count);
    for (int64_t i = 0; tuple && i < list.count; i++) {
        PyObject *item = wrap(list.items[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *finish(tl_scope scope, tl_tensor *result) {
    PyObject *wrapped = wrap(result);
    if (tl_scope_end(scope) == TL_OK) return wrapped;
    Py_XDECREF(wrapped);
    return raise_error();
}

bool unwrap_tuple(PyObject *tuple, tl_tensors *list) {
    Py_ssize_t count = PyTuple_Size(tuple);
    tl_tensor **items = count < 0 ? NULL : (tl_tensor **)PyMem_Malloc((count + 1) * sizeof(tl_tensor *));
    *list = (tl_tensors){count, items};
    if (!items) return count >= 0 && PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        if (item != Py_None && !is_tensor(item))
            return PyErr_Format(PyExc_TypeError, "expected a Tensor, got %S", (PyObject *)Py_TYPE(item));
        items[i] = item == Py_None ? TL_NONE : handle_of(item);
    }
    return true;
}

/* Two objects exchange their handles, and all that they keep beside those. */
PyObject *swap_tensors(PyObject *Py_UNUSED(module), PyObject *args) {
    tensor_object *a, *b;
    if (!PyArg_ParseTuple(args, "O!O!", tensor_type, &a, tensor_type, &b)) return NULL;
    tensor_object was = *a;
    a->handle = b->handle;
    a->dict = b->dict;
    a->grad = b->grad;
    b->handle = was.handle;
    b->dict = was.dict;
    b->grad = was.grad;
    *tl_wrapper_slot(a->handle) = a;
    *tl_wrapper_slot(b->handle) = b;
    Py_RETURN_NONE;
}

static int tensor_traverse(PyObject *object, visitproc visit, void *arg) {
    tensor_object *self = (tensor_object *)object;
    Py_VISIT(Py_TYPE(object));
    if (self->handle && tl_is_held_elsewhere(self->handle)) return 0;
    Py_VISIT(self->dict);
    Py_VISIT(self->grad);
    return self->handle ? visit_hooks(self->handle, visit, arg) : 0;
}

static int tensor_clear(PyObject *object) {
    tensor_object *self = (tensor_object *)object;
    if (tl_is_held_elsewhere(self->handle)) return 0;
    Py_CLEAR(self->dict);
    Py_CLEAR(self->grad);
    return 0;
}

/* A wrapper that a new one could not stand in for stays while anything holds its handle. */
static void tensor_dealloc(PyObject *object) {
    tensor_object *self = (tensor_object *)object;
    PyTypeObject *type = Py_TYPE(object);
    bool has_state = type != tensor_type || self->dict || self->weak_references;
    if (has_state && *tl_wrapper_slot(self->handle) == self && tl_keep_wrapper(self->handle, drop_reference)) {
        Py_SET_REFCNT(object, 1);
        return;
    }
    PyObject_GC_UnTrack(object);
    if (*tl_wrapper_slot(self->handle) == self) *tl_wrapper_slot(self->handle) = NULL;
    if (self->weak_references) PyObject_ClearWeakRefs(object);
    Py_CLEAR(self->dict);
    Py_CLEAR(self->grad);
    tl_release(self->handle);
    PyObject_GC_Del(object);
    Py_DECREF(type);
}

/* A new wrapper of `type` for a new handle, which `view` makes from data's. */
static PyObject *rewrap(PyObject *type, PyObject *data, tl_tensor *(*view)(tl_tensor *)) {
    if (!PyType_Check(type) || !PyType_IsSubtype((PyTypeObject *)type, tensor_type) || !is_tensor(data))
        return PyErr_Format(PyExc_TypeError, "expected a subclass of Tensor and a Tensor, got %S and %S", type,
                            (PyObject *)Py_TYPE(data));
    tl_scope scope = tl_scope_begin(NULL);
    tl_tensor *t = view(handle_of(data));
    PyObject *result = t ? new_wrapper((PyTypeObject *)type, t) : raise_error();
    tl_scope_end(scope);
    return result;
}

static tl_tensor *same_view(tl_tensor *t) { return tl_view(t, tl_sizes(t)); }
static PyObject *as_subclass(PyObject *self, PyObject *type) { return rewrap(type, self, same_view); }

static PyObject *make_subclass(PyObject *Py_UNUSED(nothing), PyObject *args, PyObject *keywords) {
    PyObject *type, *data;
    int requires_grad = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|p", (char *[]){"cls", "data", "require_grad", NULL}, &type,
                                     &data, &requires_grad))
        return NULL;
    PyObject *result = rewrap(type, data, tl_detach);
    if (!result || tl_set_requires_grad(handle_of(result), requires_grad) == TL_OK) return result;
    Py_DECREF(result);
    return raise_error();
}

/* Tensor(...) is the old way to make one, whose many forms Python sorts out. */
static PyObject *tensor_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *make = PyObject_GetAttrString((PyObject *)type, "_construct");
    PyObject *made = make ? PyObject_Call(make, args, keywords) : NULL;
    Py_XDECREF(make);
    if (!made || Py_TYPE(made) == type) return made;
    PyObject *result = as_subclass(made, (PyObject *)type);
    Py_DECREF(made);
    return result;
}

static Py_hash_t tensor_hash(PyObject *self) { return (Py_hash_t)((uintptr_t)self >> 4); }

#define GETTER(name) static PyObject *name(PyObject *self)
#define SETTER(name) static int name(PyObject *self, PyObject *value)

static int set_or_raise(tl_status status) { return status == TL_OK ? 0 : (raise_error(), -1); }

GETTER(get_shape) { return size_object(tl_sizes(handle_of(self))); }
GETTER(get_ndim) { return PyLong_FromLong(tl_ndim(handle_of(self))); }
GETTER(get_dtype) { return dtype_object(tl_dtype_of(handle_of(self))); }
GETTER(get_device) { return device_object(tl_device_of(handle_of(self))); }
GETTER(get_is_leaf) { return PyBool_FromLong(tl_is_leaf(handle_of(self))); }
GETTER(get_retains_grad) { return PyBool_FromLong(tl_retains_grad(handle_of(self))); }
GETTER(get_version) { return PyLong_FromLongLong(tl_write_count(handle_of(self))); }
GETTER(get_output_number) { return PyLong_FromLong(tl_output_number(handle_of(self))); }
GETTER(get_requires_grad) { return PyBool_FromLong(tl_requires_grad(handle_of(self))); }

GETTER(get_is_cpu) { return PyBool_FromLong(tl_device_of(handle_of(self)).type == TL_CPU); }
GETTER(get_is_cuda) { return PyBool_FromLong(tl_device_of(handle_of(self)).type == TL_CUDA); }
GETTER(get_is_meta) { return PyBool_FromLong(tl_device_of(handle_of(self)).type == TL_META); }

GETTER(get_is_sparse) { return PyBool_FromLong(tl_layout_of(handle_of(self)) == TL_SPARSE_COO); }
GETTER(get_is_sparse_csr) { return PyBool_FromLong(tl_layout_of(handle_of(self)) == TL_SPARSE_CSR); }

GETTER(get_layout) {
    static const char *const names[] = {"strided", "sparse_coo", "sparse_csr", "sparse_csc"};
    return from_types(names[tl_layout_of(handle_of(self))]);
}

SETTER(set_requires_grad) {
    if (!value || !PyBool_Check(value)) return PyErr_SetString(PyExc_RuntimeError, "requires_grad must be a bool"), -1;
    return set_or_raise(tl_set_requires_grad(handle_of(self), value == Py_True));
}

static PyObject *derived(PyObject *self, tl_tensor *(*derive)(tl_tensor *)) {
    tl_scope scope = tl_scope_begin(NULL);
    return finish(scope, derive(handle_of(self)));
}

GETTER(get_base) { return derived(self, tl_base); }
GETTER(get_data) { return derived(self, tl_untracked); }

SETTER(set_data) {
    if (!value || !is_tensor(value)) return PyErr_SetString(PyExc_TypeError, "data must be set to a Tensor"), -1;
    return set_or_raise(tl_set_data(handle_of(self), handle_of(value)));
}

static void keep_grad_wrapper(PyObject *self, PyObject *grad) {
    PyObject *old = ((tensor_object *)self)->grad;
    ((tensor_object *)self)->grad = Py_XNewRef(grad);
    Py_XDECREF(old);
}

GETTER(get_grad) {
    PyObject *grad = derived(self, tl_grad);
    keep_grad_wrapper(self, grad);
    if (grad != Py_None || tl_is_leaf(handle_of(self)) || tl_retains_grad(handle_of(self))) return grad;
    if (warn_caller("the .grad attribute of a Tensor that is not a leaf Tensor stays None after backward(); call "
                    "retain_grad() on it first, or read the grad of the leaf that it was made from") < 0)
        Py_CLEAR(grad);
    return grad;
}

SETTER(set_grad) {
    bool clears = !value || value == Py_None;
    if (!clears && !is_tensor(value))
        return PyErr_SetString(PyExc_TypeError, "grad must be set to a Tensor or None"), -1;
    if (set_or_raise(tl_set_grad(handle_of(self), clears ? TL_NONE : handle_of(value))) < 0) return -1;
    keep_grad_wrapper(self, value);
    return 0;
}

typedef struct {
    public_op reading, writing;
    PyObject *(*get)(PyObject *self);
    int (*set)(PyObject *self, PyObject *value);
} attribute;

static PyObject *get_attribute(PyObject *self, void *closure) {
    const attribute *a = closure;
    PyObject *answer;
    return intercepted(&a->reading, &(python_call){.self = self}, &answer) ? answer : a->get(self);
}

static int set_attribute(PyObject *self, PyObject *value, void *closure) {
    const attribute *a = closure;
    PyObject *answer;
    if (value && intercepted(&a->writing, &(python_call){self, &value, 1, NULL}, &answer)) return status_of(answer);
    return a->set(self, value);
}

#define ACCESSORS(text, get, set) \
    &(attribute) { {.name = text ".__get__"}, {.name = text ".__set__"}, get, set }
#define READ_ONLY(name, get, doc) \
    { name, get_attribute, NULL, doc, ACCESSORS(name, get, NULL) }
#define WRITABLE(name, get, set, doc) \
    { name, get_attribute, set_attribute, doc, ACCESSORS(name, get, set) }

static PyGetSetDef attributes[] = {
    READ_ONLY("shape", get_shape, "The size of each dimension."),
    READ_ONLY("ndim", get_ndim, "The number of dimensions."),
    READ_ONLY("dtype", get_dtype, "The type of the elements."),
    READ_ONLY("device", get_device, "Where the elements are."),
    READ_ONLY("is_cpu", get_is_cpu, "Whether the tensor is on the CPU."),
    READ_ONLY("is_cuda", get_is_cuda, "Whether the tensor is on a GPU."),
    READ_ONLY("is_meta", get_is_meta, "Whether the tensor has a shape but no data."),
    READ_ONLY("layout", get_layout, "Whether the tensor is strided, or else how it is sparse."),
    READ_ONLY("is_sparse", get_is_sparse, "Whether the layout is sparse_coo."),
    READ_ONLY("is_sparse_csr", get_is_sparse_csr, "Whether the layout is sparse_csr."),
    READ_ONLY("is_leaf", get_is_leaf, "Whether no recorded op made this tensor."),
    READ_ONLY("retains_grad", get_retains_grad, "Whether retain_grad() has been called on this result."),
    WRITABLE("requires_grad", get_requires_grad, set_requires_grad, "Whether ops on this tensor are recorded."),
    WRITABLE("grad", get_grad, set_grad, "The gradient that backward passes have added up, or None."),
    WRITABLE("data", get_data, set_data, "The same memory, out of autograd's sight. Setting it swaps the memory."),
    READ_ONLY("output_nr", get_output_number, "Which of its op's results this is."),
    READ_ONLY("_version", get_version, NULL),
    READ_ONLY("_base", get_base, NULL),
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"__dictoffset__", T_PYSSIZET, offsetof(tensor_object, dict), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(tensor_object, weak_references), READONLY, NULL},
    {0},
};

static PyMethodDef own_methods[] = {
    {"as_subclass", as_subclass, METH_O, "A view of the tensor as an instance of a subclass."},
    {"_make_subclass", (PyCFunction)(void (*)(void))make_subclass, METH_VARARGS | METH_KEYWORDS | METH_STATIC, NULL},
    {0},
};

static int add_methods(PyMethodDef *methods) {
    for (; methods->ml_name; methods++) {
        PyObject *method = PyDescr_NewMethod(tensor_type, methods);
        int status = method ? PyObject_SetAttrString((PyObject *)tensor_type, methods->ml_name, method) : -1;
        Py_XDECREF(method);
        if (status < 0) return -1;
    }
    return 0;
}

int init_tensor_type(PyObject *module) {
    PyType_Slot slots[64] = {
        {Py_tp_doc, "An array of numbers of one dtype on one device, with the history that autograd needs."},
        {Py_tp_new, tensor_new},
        {Py_tp_dealloc, tensor_dealloc},
        {Py_tp_traverse, tensor_traverse},
        {Py_tp_clear, tensor_clear},
        {Py_tp_hash, tensor_hash},
        {Py_tp_getset, attributes},
        {Py_tp_members, members},
        {Py_tp_methods, own_methods},
    };
    PyType_Slot *next = slots;
    while (next->slot) next++;
    for (const PyType_Slot *slot = operator_slots; slot->slot; slot++) *next++ = *slot;
    for (const PyType_Slot *slot = indexing_slots; slot->slot; slot++) *next++ = *slot;
    PyType_Spec spec = {"tallow.Tensor", sizeof(tensor_object), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    tensor_type = (PyTypeObject *)PyType_FromSpec(&spec);
    if (!tensor_type || add_methods(data_methods) < 0) return -1;
    return PyModule_AddObjectRef(module, "Tensor", (PyObject *)tensor_type);
}
