/* t[index] and its assignment. Integers, slices, None and ... make a view; what is left goes to the library's tl_index.
 */
#include "binding.h"

enum { MAX_ITEMS = 2 * TL_MAX_DIMS };

typedef struct {
    tl_tensor *view;
    int dim; /* the next of the view's dimensions */
    int count;
    bool advanced;
    tl_tensor *indices[MAX_ITEMS + TL_MAX_DIMS]; /* for the dimensions before `dim` */
} selection;

static bool is_mask(const tl_tensor *t) { return tl_dtype_of(t) == TL_BOOL || tl_dtype_of(t) == TL_UINT8; }

static int dims_taken(PyObject *item) {
    if (item == Py_None || item == Py_Ellipsis || PyBool_Check(item)) return 0;
    return is_tensor(item) && is_mask(handle_of(item)) ? tl_ndim(handle_of(item)) : 1;
}

static void pass_over(selection *s, int dims) {
    for (int i = 0; i < dims; i++, s->dim++) s->indices[s->count++] = TL_NONE;
}

static void add_index(selection *s, tl_tensor *index) {
    s->indices[s->count++] = index;
    s->dim += is_mask(index) ? tl_ndim(index) : 1;
    s->advanced = true;
}

static bool apply_slice(selection *s, PyObject *slice) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0) return false;
    if (start != 0 || stop != PY_SSIZE_T_MAX || step != 1)
        s->view = tl_slice(s->view, s->dim, start == TL_ABSENT ? 0 : start, stop == TL_ABSENT ? 0 : stop, step);
    pass_over(s, 1);
    return true;
}

/* True and False add a dimension, which they then keep or empty. */
static void apply_flag(selection *s, bool flag) {
    s->view = tl_unsqueeze(s->view, s->dim);
    add_index(s, tl_zeros(TL_INTS(flag), (tl_options){.dtype = TL_INT64, .device = {TL_CPU, 0}}));
}

static bool apply_item(selection *s, PyObject *item, int spare_dims) {
    tl_tensor *tensor = is_tensor(item) ? handle_of(item) : NULL;
    int64_t position;
    if (PySlice_Check(item)) return apply_slice(s, item);
    if (item == Py_Ellipsis) {
        pass_over(s, spare_dims);
    } else if (item == Py_None) {
        s->view = tl_unsqueeze(s->view, s->dim);
        pass_over(s, 1);
    } else if (tensor && (tl_ndim(tensor) > 0 || !tl_can_cast(tl_dtype_of(tensor), TL_INT64))) {
        add_index(s, tensor);
    } else if (PyBool_Check(item) || (tensor && is_mask(tensor))) {
        apply_flag(s, PyObject_IsTrue(item) == 1);
    } else if (to_int(item, &position) == CONVERTED) {
        s->view = tl_select(s->view, s->dim, position);
    } else if (!PyErr_Occurred()) {
        PyErr_Format(PyExc_IndexError,
                     "only integers, slices, ..., None and long or bool tensors are valid indices, not %S",
                     (PyObject *)Py_TYPE(item));
    }
    return !PyErr_Occurred();
}

static bool is_simple(PyObject *item) {
    return PyLong_Check(item) || PySlice_Check(item) || item == Py_None || item == Py_Ellipsis || is_tensor(item);
}

static bool is_all_simple(PyObject *index) {
    if (!PyTuple_Check(index)) return is_simple(index);
    for (Py_ssize_t i = 0; i < PyTuple_Size(index); i++)
        if (!is_simple(PyTuple_GetItem(index, i))) return false;
    return true;
}

/* The index as a tuple, in which Python has turned lists and arrays into tensors. */
static PyObject *index_items(PyObject *index) {
    if (is_simple(index)) return PyTuple_Pack(1, index);
    return is_all_simple(index) ? Py_NewRef(index)
                                : PyObject_CallMethod((PyObject *)tensor_type, "_index_items", "(O)", index);
}

static bool select_items(tl_tensor *t, PyObject *items, selection *s) {
    *s = (selection){.view = t};
    Py_ssize_t count = PyTuple_Size(items), taken = 0;
    for (Py_ssize_t i = 0; i < count; i++) taken += dims_taken(PyTuple_GetItem(items, i));
    if (taken > tl_ndim(t) || count > MAX_ITEMS) {
        PyErr_Format(PyExc_IndexError, "too many indices for a tensor of dimension %d: got %zd%s", tl_ndim(t), taken,
                     tl_ndim(t) ? "" : "; item() gives the value of a 0-dim tensor");
        return false;
    }
    for (int i = 0, spare = tl_ndim(t) - (int)taken; i < count && s->view; i++) {
        PyObject *item = PyTuple_GetItem(items, i);
        if (!apply_item(s, item, spare)) return false;
        if (item == Py_Ellipsis) spare = 0;
    }
    while (s->count > 0 && s->indices[s->count - 1] == TL_NONE) s->count--;
    return true;
}

/* An index that is not simple may hold objects that override ops without being tensors. */
static bool is_taken(const char *name, PyObject *self, PyObject *const *args, int count, PyObject **answer) {
    bool any_class = !is_all_simple(args[0]) || (count > 1 && !is_simple(args[1]));
    if (!any_class && !entrance_watchers) return false;
    return offer_call(&(public_op){name, true, NULL}, &(python_call){self, args, count, NULL}, any_class, answer);
}

static PyObject *get_item(PyObject *self, PyObject *index) {
    PyObject *answer;
    if (is_taken("__getitem__", self, &index, 1, &answer)) return answer;
    PyObject *items = index_items(index);
    if (!items) return NULL;
    tl_scope scope = tl_scope_begin("index");
    selection s;
    tl_tensor *t = handle_of(self), *result = NULL;
    if (select_items(t, items, &s))
        result = s.advanced    ? tl_index(s.view, (tl_tensors){s.count, s.indices})
                 : s.view == t ? tl_view(t, tl_sizes(t))
                               : s.view;
    PyObject *wrapped = finish(scope, result);
    Py_DECREF(items);
    return wrapped;
}

static tl_tensor *assign(const selection *s, tl_tensor *value) {
    if (s->advanced) {
        if (tl_device_of(value).type == TL_CPU && tl_ndim(value) == 0) value = tl_cast(value, tl_dtype_of(s->view));
        return tl_index_put_(s->view, (tl_tensors){s->count, s->indices}, value, false);
    }
    while (value && tl_ndim(value) > tl_ndim(s->view) && tl_sizes(value).items[0] == 1) value = tl_select(value, 0, 0);
    return tl_ndim(value) == 0 ? tl_fill_(s->view, value) : tl_copy_(s->view, value);
}

static int set_item(PyObject *self, PyObject *index, PyObject *object) {
    if (!object) return PyErr_SetString(PyExc_TypeError, "a tensor's elements cannot be deleted"), -1;
    PyObject *answer;
    if (is_taken("__setitem__", self, (PyObject *[]){index, object}, 2, &answer)) return status_of(answer);
    PyObject *items = index_items(index);
    if (!items) return -1;
    tl_scope scope = tl_scope_begin("index_put_");
    selection s;
    tl_tensor *value;
    conversion outcome = to_operand(object, &value);
    if (outcome == MISMATCH)
        PyErr_Format(PyExc_TypeError, "can't assign a %S to a tensor; convert it with tensor()",
                     (PyObject *)Py_TYPE(object));
    bool done = outcome == CONVERTED && select_items(handle_of(self), items, &s) && assign(&s, value);
    done = tl_scope_end(scope) == TL_OK && done;
    Py_DECREF(items);
    return done ? 0 : (raise_error(), -1);
}

static Py_ssize_t length(PyObject *self) {
    PyObject *answer;
    if (intercepted(&(public_op){"__len__", false, NULL}, &(python_call){.self = self}, &answer)) {
        Py_ssize_t count = answer ? PyNumber_AsSsize_t(answer, NULL) : -1;
        Py_XDECREF(answer);
        return count;
    }
    tl_ints size = tl_sizes(handle_of(self));
    return size.count ? size.items[0] : (PyErr_SetString(PyExc_TypeError, "len() of a 0-d tensor"), -1);
}

PyType_Slot indexing_slots[] = {
    {Py_mp_subscript, get_item}, {Py_mp_ass_subscript, set_item}, {Py_mp_length, length}, {0}};
