/* Python's operators, and its conversions of a tensor to a number. */
#include "binding.h"

typedef tl_tensor *(*binary_op)(tl_tensor *, tl_tensor *);

/* The other operand may also be a NumPy array. `converted` then gets the tensor that stands for it. */
static conversion to_other(PyObject *object, tl_tensor **operand, PyObject **converted) {
    conversion outcome = to_operand(object, operand);
    if (outcome != MISMATCH || !PyObject_HasAttrString(object, "__array_interface__")) return outcome;
    *converted = PyObject_CallMethod((PyObject *)tensor_type, "_from_data", "(O)", object);
    return *converted ? to_operand(*converted, operand) : FAILED;
}

static PyObject *binary(const char *name, binary_op op, bool in_place, PyObject *left, PyObject *right) {
    tl_scope scope = tl_scope_begin(name);
    tl_tensor *a, *b;
    PyObject *converted = NULL, *result;
    conversion outcome = to_other(left, &a, &converted);
    if (outcome == CONVERTED) outcome = to_other(right, &b, &converted);
    if (outcome != CONVERTED) {
        tl_scope_end(scope);
        result = outcome == MISMATCH ? Py_NewRef(Py_NotImplemented) : NULL;
    } else if (in_place) {
        tl_tensor *before = tl_check_overlap(a, b) == TL_OK ? tl_before_update(a) : NULL;
        result = finish(scope, tl_update(a, op(before, b == a ? before : b)));
    } else {
        result = finish(scope, op(a, b));
    }
    Py_XDECREF(converted);
    return result;
}

/* X(slot, op) */
/* clang-format off */
#define BINARY_OPERATORS(X)                                                                           \
    X(add, add) X(subtract, sub) X(multiply, mul) X(true_divide, div) X(floor_divide, floor_divide)   \
    X(remainder, remainder) X(and, bitwise_and) X(or, bitwise_or) X(xor, bitwise_xor)                 \
    X(lshift, bitwise_left_shift) X(rshift, bitwise_right_shift)
/* clang-format on */

#define DEFINE_OPERATOR(slot, op)                                                                          \
    static PyObject *op##_operator(PyObject *a, PyObject *b) { return binary(#op, tl_##op, false, a, b); } \
    static PyObject *op##_in_place(PyObject *a, PyObject *b) { return binary(#op "_", tl_##op, true, a, b); }
BINARY_OPERATORS(DEFINE_OPERATOR)

static PyObject *matmul_operator(PyObject *a, PyObject *b) { return binary("matmul", tl_matmul, false, a, b); }

static PyObject *pow_operator(PyObject *a, PyObject *b, PyObject *modulus) {
    return modulus == Py_None ? binary("pow", tl_pow, false, a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *pow_in_place(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus)) {
    return binary("pow_", tl_pow, true, a, b);
}

static PyObject *compare(PyObject *a, PyObject *b, int which) {
    static const struct {
        const char *name;
        binary_op op;
    } ops[] = {[Py_LT] = {"lt", tl_lt}, [Py_LE] = {"le", tl_le}, [Py_EQ] = {"eq", tl_eq},
               [Py_NE] = {"ne", tl_ne}, [Py_GT] = {"gt", tl_gt}, [Py_GE] = {"ge", tl_ge}};
    return binary(ops[which].name, ops[which].op, false, a, b);
}

static PyObject *unary(tl_tensor *(*op)(tl_tensor *), PyObject *self) {
    tl_scope scope = tl_scope_begin(NULL);
    return finish(scope, op(handle_of(self)));
}

static PyObject *negative(PyObject *self) { return unary(tl_neg, self); }
static PyObject *absolute(PyObject *self) { return unary(tl_abs, self); }
static PyObject *positive(PyObject *self) { return Py_NewRef(self); }

static PyObject *invert(PyObject *self) {
    if (!tl_dtype_is_floating(tl_dtype_of(handle_of(self)))) return unary(tl_bitwise_not, self);
    return PyErr_Format(PyExc_TypeError, "~ needs an integer or bool tensor, not %s",
                        tl_dtype_name(tl_dtype_of(handle_of(self))));
}

static int truth(PyObject *self) {
    double value;
    if (tl_numel(handle_of(self)) == 1)
        return tl_item(handle_of(self), &value) == TL_OK ? value != 0 : (raise_error(), -1);
    PyErr_Format(PyExc_RuntimeError, "the Boolean value of a Tensor with %lld values is ambiguous; use any() or all()",
                 (long long)tl_numel(handle_of(self)));
    return -1;
}

static PyObject *as_number(PyObject *self, PyObject *(*convert)(PyObject *)) {
    if (tl_numel(handle_of(self)) != 1)
        return PyErr_Format(PyExc_ValueError,
                            "only one element tensors can be converted to Python scalars, and this has %lld",
                            (long long)tl_numel(handle_of(self)));
    PyObject *item = item_of(handle_of(self)), *number = item ? convert(item) : NULL;
    Py_XDECREF(item);
    return number;
}

static PyObject *as_int(PyObject *self) { return as_number(self, PyNumber_Long); }
static PyObject *as_float(PyObject *self) { return as_number(self, PyNumber_Float); }

static PyObject *as_index(PyObject *self) {
    if (tl_numel(handle_of(self)) == 1 && !tl_dtype_is_floating(tl_dtype_of(handle_of(self)))) return as_int(self);
    return PyErr_Format(PyExc_TypeError, "only an integer tensor of a single element can be converted to an index");
}

#define OPERATOR_SLOTS(slot, op) {Py_nb_##slot, op##_operator}, {Py_nb_inplace_##slot, op##_in_place},

PyType_Slot operator_slots[] = {
    {Py_nb_matrix_multiply, matmul_operator},
    {Py_nb_power, pow_operator},
    {Py_nb_inplace_power, pow_in_place},
    {Py_tp_richcompare, compare},
    {Py_nb_negative, negative},
    {Py_nb_positive, positive},
    {Py_nb_absolute, absolute},
    {Py_nb_invert, invert},
    {Py_nb_bool, truth},
    {Py_nb_int, as_int},
    {Py_nb_float, as_float},
    {Py_nb_index, as_index},
    BINARY_OPERATORS(OPERATOR_SLOTS){0},
};
