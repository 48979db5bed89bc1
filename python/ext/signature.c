/* Matching a Python call to a signature, making the call, and wrapping what it gives. */
#include "signature.h"

#include <math.h>

enum { SCRATCH_WORDS = 96 };

typedef struct {
    PyObject *self, *const *args, *keywords;
    Py_ssize_t count;
    form how;
    PyObject *out;
    bool asks_for_sparse;
    value values[MAX_PARAMETERS];
    PyObject *kept; /* a list of what the values point into, or NULL */
    int used;
    int64_t scratch[SCRATCH_WORDS];

    /* Why the latest signature did not fit. */
    const char *complaint;
    const parameter *culprit;
    PyObject *offender;
} call;

/* Takes the reference. */
static bool keep(call *c, PyObject *object) {
    if (object && !c->kept) c->kept = PyList_New(0);
    bool done = object && c->kept && PyList_Append(c->kept, object) == 0;
    Py_XDECREF(object);
    return done;
}

static void *room_for(call *c, Py_ssize_t words) {
    if (words <= SCRATCH_WORDS - c->used) return c->scratch + (c->used += (int)words) - words;
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, words * (Py_ssize_t)sizeof(int64_t));
    return keep(c, memory) ? PyByteArray_AsString(memory) : NULL;
}

static conversion convert_item(const parameter *p, PyObject *item, void *items, Py_ssize_t i) {
    if (p->type == TAKES_INTS) return to_int(item, (int64_t *)items + i);
    if (p->type == TAKES_FLOATS) return to_float(item, (double *)items + i);
    if (!is_tensor(item) && !(p->type == TAKES_INDICES && item == Py_None)) return MISMATCH;
    ((tl_tensor **)items)[i] = item == Py_None ? TL_NONE : handle_of(item);
    return CONVERTED;
}

/* The items are those of `tuple`, or if that is NULL those in `spread`. */
static conversion convert_items(call *c, const parameter *p, PyObject *tuple, PyObject *const *spread, Py_ssize_t count,
                                value *v) {
    void *items = count <= INT_MAX ? room_for(c, count) : PyErr_NoMemory();
    if (!items) return FAILED;
    for (Py_ssize_t i = 0; i < count; i++) {
        conversion outcome = convert_item(p, tuple ? PyTuple_GetItem(tuple, i) : spread[i], items, i);
        if (outcome != CONVERTED) return outcome;
    }
    if (p->type == TAKES_INTS) v->ints = (tl_ints){(int)count, items};
    if (p->type == TAKES_FLOATS) v->floats = (float_list){(int)count, items};
    if (p->type == TAKES_TENSORS || p->type == TAKES_INDICES) v->tensors = (tl_tensors){count, (tl_tensor **)items};
    return CONVERTED;
}

static bool is_sequence(PyObject *object) { return PyTuple_Check(object) || PyList_Check(object); }

/* A list is copied, as another thread could change it during the call. One number stands for a list of one. */
static conversion convert_list(call *c, const parameter *p, PyObject *object, value *v) {
    if (!is_sequence(object))
        return p->type == TAKES_INTS || p->type == TAKES_FLOATS ? convert_items(c, p, NULL, &object, 1, v) : MISMATCH;
    if (PyList_Check(object) && !keep(c, object = PyList_AsTuple(object))) return FAILED;
    return convert_items(c, p, object, NULL, PyTuple_Size(object), v);
}

static conversion convert_handle(const parameter *p, PyObject *object, value *v) {
    PyObject *capsule = PyCapsule_CheckExact(object) ? Py_NewRef(object) : PyObject_GetAttrString(object, "_handle");
    v->handle =
        capsule && PyCapsule_IsValid(capsule, p->handle_type) ? PyCapsule_GetPointer(capsule, p->handle_type) : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    return v->handle ? CONVERTED : MISMATCH;
}

static conversion convert_layout(call *c, PyObject *object) {
    PyObject *strided = from_types("strided");
    Py_XDECREF(strided);
    if (!strided || object == strided) return strided ? CONVERTED : FAILED;
    if (Py_TYPE(object) != Py_TYPE(strided)) return MISMATCH;
    c->asks_for_sparse = true;
    return PyErr_Format(PyExc_NotImplementedError, "only a sparse constructor or to_sparse() can give layout %S",
                        object),
           FAILED;
}

/* Only `inplace` takes any number, as PyTorch reads that one in Python. */
static conversion convert_flag(const parameter *p, PyObject *object, value *v) {
    tl_tensor *number;
    v->flag = object == Py_True;
    if (PyBool_Check(object)) return CONVERTED;
    if (is_tensor(object) || to_operand(object, &number) != CONVERTED) return PyErr_Occurred() ? FAILED : MISMATCH;
    v->flag = PyObject_IsTrue(object);
    return tl_dtype_of(number) == TL_BOOL || strcmp(p->name, "inplace") == 0 ? CONVERTED : MISMATCH;
}

static value left_out(parameter_type type) {
    switch (type) {
    case TAKES_TENSOR:
    case TAKES_OPERAND:
    case TAKES_NUMBER: return (value){.tensor = TL_NONE};
    case TAKES_INT: return (value){.integer = TL_ABSENT};
    case TAKES_FLOAT: return (value){.real = NAN};
    default: return (value){.tensors = {0, NULL}};
    }
}

static conversion convert(call *c, const parameter *p, PyObject *object, value *v) {
    if (object == Py_None) return *v = left_out(p->type), p->optional ? CONVERTED : MISMATCH;
    switch (p->type) {
    case TAKES_TENSOR: return is_tensor(object) ? (v->tensor = handle_of(object), CONVERTED) : MISMATCH;
    case TAKES_NUMBER:
        return is_tensor(object) && tl_ndim(handle_of(object)) > 0 ? MISMATCH : to_operand(object, &v->tensor);
    case TAKES_OPERAND: return to_operand(object, &v->tensor);
    case TAKES_INT: return to_int(object, &v->integer);
    case TAKES_FLOAT: return to_float(object, &v->real);
    case TAKES_BOOL: return convert_flag(p, object, v);
    case TAKES_STR:
        return !PyUnicode_Check(object)                            ? MISMATCH
               : (v->text = PyUnicode_AsUTF8AndSize(object, NULL)) ? CONVERTED
                                                                   : FAILED;
    case TAKES_DTYPE: return to_dtype(object, &v->dtype);
    case TAKES_DEVICE: return to_device(object, &v->device);
    case TAKES_FORMAT: return to_memory_format(object, &v->format);
    case TAKES_LAYOUT: return convert_layout(c, object);
    case TAKES_HANDLE: return convert_handle(p, object, v);
    default: return convert_list(c, p, object, v);
    }
}

static bool prepare(parameter *p) {
    if (p->fallback && !p->default_value) {
        PyObject *evaluate = from_types("evaluate_default");
        p->default_value = evaluate ? PyObject_CallFunction(evaluate, "s", p->fallback) : NULL;
        Py_XDECREF(evaluate);
        if (!p->default_value) return false;
    }
    return (p->interned_name = PyUnicode_InternFromString(p->name)) != NULL;
}

static bool is_named(PyObject *keyword, const char *name) {
    return PyUnicode_CompareWithASCIIString(keyword, name) == 0;
}

/* PyTorch also takes NumPy's names for a few parameters. */
static int find_parameter(const signature *s, PyObject *keyword) {
    static const char *const synonyms[][2] = {{"axis", "dim"}, {"keepdims", "keepdim"}, {"x", "input"},
                                              {"a", "input"},  {"x1", "input"},         {"x2", "other"}};
    for (int i = 0; i < s->count; i++)
        if (s->parameters[i].interned_name == keyword) return i;
    for (int i = 0; i < s->count; i++)
        if (is_named(keyword, s->parameters[i].name)) return i;
    for (int k = 0; k < COUNT_OF(synonyms); k++)
        for (int i = 0; is_named(keyword, synonyms[k][0]) && i < s->count; i++)
            if (strcmp(s->parameters[i].name, synonyms[k][1]) == 0) return i;
    return -1;
}

static conversion complain(call *c, const char *complaint, const parameter *culprit, PyObject *offender) {
    c->complaint = complaint;
    c->culprit = culprit;
    c->offender = offender;
    return MISMATCH;
}

/* Gives each parameter its object. `spread` becomes the number of arguments that the variadic one takes, if it does. */
static conversion assign(call *c, const signature *s, PyObject **objects, Py_ssize_t *spread) {
    Py_ssize_t next = 0;
    for (int i = 0; i < s->count; i++) {
        objects[i] = c->self && i == s->self ? c->self : i < s->positional && next < c->count ? c->args[next++] : NULL;
        if (!s->variadic || i != s->positional - 1 || !objects[i] || (next == c->count && is_sequence(objects[i])))
            continue;
        *spread = c->count - next + 1;
        next = c->count;
    }
    if (next < c->count) return complain(c, "takes fewer positional arguments", NULL, NULL);
    c->out = NULL;
    for (Py_ssize_t k = 0, count = c->keywords ? PyTuple_Size(c->keywords) : 0; k < count; k++) {
        PyObject *keyword = PyTuple_GetItem(c->keywords, k), *object = c->args[c->count + k];
        int i = find_parameter(s, keyword);
        if (i < 0 && !c->self && s->forms & TAKES_OUT && is_named(keyword, "out"))
            c->out = object == Py_None ? NULL : object;
        else if (i < 0 || objects[i])
            return complain(c, i < 0 ? "got an unexpected keyword argument" : "got multiple values for argument", NULL,
                            keyword);
        else
            objects[i] = object;
    }
    return CONVERTED;
}

static conversion match(call *c, const signature *s) {
    for (int i = 0; i < s->count && !s->parameters[s->count - 1].interned_name; i++)
        if (!prepare(&s->parameters[i])) return FAILED;
    PyObject *objects[MAX_PARAMETERS];
    Py_ssize_t spread = 0;
    conversion outcome = assign(c, s, objects, &spread);
    for (int i = 0; i < s->count && outcome == CONVERTED; i++) {
        const parameter *p = &s->parameters[i];
        PyObject *object = objects[i] ? objects[i] : p->default_value;
        if (!object) return complain(c, "is missing the required argument", NULL, p->interned_name);
        outcome = spread && i == s->positional - 1
                      ? convert_items(c, p, NULL, c->args + c->count - spread, spread, &c->values[i])
                      : convert(c, p, object, &c->values[i]);
        if (outcome == MISMATCH) complain(c, NULL, p, object);
    }
    return outcome;
}

static void raise_mismatch(const call *c, signature *const *candidates, const char *name) {
    PyObject *usage = PyUnicode_FromString("");
    for (signature *const *s = candidates; usage && *s; s++) {
        PyObject *longer = PyUnicode_FromFormat("%U\n  %s%s", usage, name, (*s)->text);
        Py_DECREF(usage);
        usage = longer;
    }
    if (!usage) return;
    if (candidates[1]) {
        PyObject *given = PyList_New(0);
        for (Py_ssize_t i = 0; given && i < c->count; i++) PyList_Append(given, (PyObject *)Py_TYPE(c->args[i]));
        if (given)
            PyErr_Format(PyExc_TypeError,
                         "%s() received an invalid combination of arguments: %S with keywords %S. It takes one of:%U",
                         name, given, c->keywords ? c->keywords : Py_None, usage);
        Py_XDECREF(given);
    } else if (c->culprit) {
        PyErr_Format(PyExc_TypeError, "%s(): argument '%s' cannot be %.80R, of type %S. It takes:%U", name,
                     c->culprit->name, c->offender, (PyObject *)Py_TYPE(c->offender), usage);
    } else {
        PyErr_Format(PyExc_TypeError, c->offender ? "%s() %s '%S'. It takes:%U" : "%s() %s%.0S. It takes:%U", name,
                     c->complaint, c->offender ? c->offender : Py_None, usage);
    }
    Py_DECREF(usage);
}

static tl_tensor *call_in_place(call *c, const signature *s) {
    tl_tensor *self = handle_of(c->self), *before = c->how == IN_PLACE ? tl_before_update(self) : self;
    for (int i = 0; i < s->count; i++) {
        if (s->parameters[i].type != TAKES_TENSOR && s->parameters[i].type != TAKES_OPERAND) continue;
        if (c->values[i].tensor == self)
            c->values[i].tensor = before;
        else if (tl_check_overlap(self, c->values[i].tensor) != TL_OK)
            return NULL;
    }
    value result;
    s->call(c->values, &result);
    return (c->how == IN_PLACE ? tl_update : tl_become_)(self, result.tensor);
}

/* The tensor that an out= stands for, or NULL if it cannot take the result. */
static tl_tensor *checked_out(const signature *s, PyObject *object, tl_tensor *result) {
    if (!object || !is_tensor(object))
        return tl_fail(TL_ERR_TYPE, "out must be a tensor, or for several results a tuple with one for each"), NULL;
    tl_tensor *out = handle_of(object);
    if (result && (s->forms & OUT_KEEPS_DTYPE || s->result == GIVES_PAIR) && tl_dtype_of(out) != tl_dtype_of(result))
        return tl_fail(TL_ERR_DTYPE, "out has dtype %s, but must have the result's, %s",
                       tl_dtype_name(tl_dtype_of(out)), tl_dtype_name(tl_dtype_of(result))),
               NULL;
    return s->result != GIVES_PAIR || tl_check_store(out, result) == TL_OK ? out : NULL;
}

static tl_tensor *store(const signature *s, PyObject *object, tl_tensor *result) {
    tl_tensor *out = checked_out(s, object, result);
    if (!out || !result) return NULL;
    if (s->forms & FILLS_OUT && tl_numel(out) == tl_numel(result) && tl_numel(out) > 0)
        result = tl_view(result, tl_sizes(out));
    return tl_store(out, result);
}

/* A result is made in the dtype of out=, and a new tensor on its device too. */
static void default_options_to_out(call *c, const signature *s) {
    if (!is_tensor(c->out)) return;
    tl_tensor *out = handle_of(c->out);
    for (int i = s->positional; i < s->count; i++) {
        value *v = &c->values[i];
        if (s->parameters[i].type == TAKES_DEVICE && v->device.type == TL_DEVICE_AUTO) v->device = tl_device_of(out);
        if (s->parameters[i].type != TAKES_DTYPE || strcmp(s->parameters[i].name, "dtype") != 0) continue;
        if (v->dtype != TL_DTYPE_AUTO && v->dtype != tl_dtype_of(out))
            tl_fail(TL_ERR_DTYPE, "dtype is %s, but out is %s", tl_dtype_name(v->dtype),
                    tl_dtype_name(tl_dtype_of(out)));
        if (!(s->forms & OUT_KEEPS_DTYPE)) v->dtype = tl_dtype_of(out);
    }
}

static value call_signature(call *c, const signature *s) {
    value result = {0};
    if (c->out) default_options_to_out(c, s);
    if (c->how & (IN_PLACE | RESHAPES_IN_PLACE)) return result.tensor = call_in_place(c, s), result;
    s->call(c->values, &result);
    if (c->out && s->result == GIVES_TENSOR) result.tensor = store(s, c->out, result.tensor);
    if (c->out && s->result == GIVES_PAIR) {
        PyObject *both = is_sequence(c->out) && PySequence_Size(c->out) == 2 ? PySequence_Tuple(c->out) : NULL;
        if (both && !keep(c, both)) both = NULL;
        PyObject *first = both ? PyTuple_GetItem(both, 0) : NULL, *second = both ? PyTuple_GetItem(both, 1) : NULL;
        if (!checked_out(s, second, result.pair.second)) return (value){0}; /* before the first is written */
        result.pair.first = store(s, first, result.pair.first);
        result.pair.second = store(s, second, result.pair.second);
    }
    return result;
}

static PyObject *wrap_pair(signature *s, tl_pair pair) {
    PyObject *plain = wrap_list(TL_TENSORS(pair.first, pair.second));
    if (!plain || !s->detail) return plain;
    PyObject *maker = s->pair_type ? NULL : from_types("result_type");
    if (maker) s->pair_type = PyObject_CallFunction(maker, "ss", s->name, s->detail);
    PyObject *named = s->pair_type ? PyObject_CallFunctionObjArgs(s->pair_type, plain, NULL) : NULL;
    Py_XDECREF(maker);
    Py_DECREF(plain);
    return named;
}

static PyObject *wrap_result(signature *s, value v) {
    switch (s->result) {
    case GIVES_TENSOR: return wrap(v.tensor);
    case GIVES_TENSORS: return wrap_list(v.tensors);
    case GIVES_PAIR: return wrap_pair(s, v.pair);
    case GIVES_BOOL: return PyBool_FromLong(v.flag);
    case GIVES_INT: return PyLong_FromLongLong(v.integer);
    case GIVES_INTS: return ints_object(v.ints);
    case GIVES_SIZE: return size_object(v.ints);
    case GIVES_FLOAT: return PyFloat_FromDouble(v.real);
    case GIVES_STR: return PyUnicode_FromString(v.text);
    case GIVES_DTYPE: return dtype_object(v.dtype);
    case GIVES_DEVICE: return device_object(v.device);
    case GIVES_HANDLE: return handle_object(v.handle, s->detail, s->destroy);
    default: return s->result == GIVES_STATUS && v.status != TL_OK ? raise_error() : Py_NewRef(Py_None);
    }
}

/* Leaves in `s` the first signature that fits. */
static conversion match_first(call *c, const table_entry *entry, const python_call *from, signature **s) {
    c->self = from->self;
    c->args = from->args;
    c->count = from->count;
    c->keywords = from->keywords;
    c->how = entry->how;
    c->kept = c->offender = NULL;
    c->complaint = NULL;
    c->culprit = NULL;
    c->asks_for_sparse = false;
    conversion outcome = MISMATCH;
    for (signature *const *next = entry->candidates; *next && outcome == MISMATCH; next++) {
        c->used = 0;
        outcome = match(c, *s = *next);
    }
    return outcome;
}

PyObject *dispatch(const table_entry *entry, PyObject *self, PyObject *const *args, Py_ssize_t count,
                   PyObject *keywords) {
    const python_call from = {self, args, count, keywords};
    PyObject *result = NULL;
    if (entry->on_tensors && intercepted(&entry->op, &from, &result)) return result;
    const char *name = entry->op.name + (entry->op.name[0] == '_');
    tl_scope scope = tl_scope_begin(name);
    call c;
    signature *s;
    conversion outcome = match_first(&c, entry, &from, &s);
    if (outcome == CONVERTED) result = wrap_result(s, call_signature(&c, s));
    if (tl_scope_end(scope) != TL_OK) {
        Py_CLEAR(result);
        raise_error();
    } else if (c.asks_for_sparse) {
        PyErr_Clear();
        result = call_with_layout(&entry->op, &from);
    } else if (outcome == MISMATCH && !(entry->on_tensors && offer_call(&entry->op, &from, true, &result))) {
        raise_mismatch(&c, entry->candidates, name);
    }
    Py_XDECREF(c.kept);
    return result;
}

/* The objects that the parameters of a signature that fits stand for, by name. */
static PyObject *named_arguments(call *c, const signature *s) {
    PyObject *objects[MAX_PARAMETERS];
    Py_ssize_t spread = 0;
    assign(c, s, objects, &spread);
    PyObject *named = c->out ? Py_BuildValue("{sO}", "out", c->out) : PyDict_New();
    for (int i = 0; named && i < s->count; i++) {
        const parameter *p = &s->parameters[i];
        bool is_spread = spread && i == s->positional - 1;
        PyObject *object = is_spread ? PyTuple_New(spread) : Py_NewRef(objects[i] ? objects[i] : p->default_value);
        for (Py_ssize_t k = 0; object && is_spread && k < spread; k++)
            PyTuple_SetItem(object, k, Py_NewRef(c->args[c->count - spread + k]));
        if (!object || PyDict_SetItem(named, p->interned_name, object) < 0) Py_CLEAR(named);
        Py_XDECREF(object);
    }
    return named;
}

PyObject *bind_arguments(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    const table_entry *entry = op_table;
    while (entry->attribute && (count == 0 || entry->op.function != args[0])) entry++;
    if (!entry->attribute) Py_RETURN_NONE;
    int first = is_method(entry) ? 2 : 1;
    if (count < first) return PyErr_Format(PyExc_TypeError, "%s() needs a tensor", entry->op.name);
    const python_call from = {first == 2 ? args[1] : NULL, args + first, count - first, keywords};
    tl_scope scope = tl_scope_begin(NULL);
    call c;
    signature *s;
    conversion outcome = match_first(&c, entry, &from, &s);
    PyObject *result = outcome == CONVERTED ? Py_BuildValue("sN", s->name, named_arguments(&c, s)) : NULL;
    tl_scope_end(scope);
    if (outcome == MISMATCH) raise_mismatch(&c, entry->candidates, entry->op.name);
    Py_XDECREF(c.kept);
    return result;
}
