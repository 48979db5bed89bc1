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

/* An operand that no op takes must get its own turn, so nothing may intercept the operator first. */
static bool takes_both(PyObject *left, PyObject *right) {
    PyObject *other = is_tensor(left) ? right : left;
    return is_tensor(other) || PyNumber_Check(other) || PyObject_HasAttrString(other, "__array_interface__");
}

static bool is_tensor_like(PyObject *left, PyObject *right) {
    return PyObject_HasAttrString((PyObject *)Py_TYPE(is_tensor(left) ? right : left), "__torch_function__");
}

/* Interceptors see an operator as a method of the tensor: `reflected` if that stands on the right. */
typedef struct {
    binary_op op;
    const char *name, *method, *reflected; /* an operator in place has no reflected form */
} binary_operator;

static bool offer_operator(const binary_operator *o, PyObject *left, PyObject *right, bool any_class,
                           PyObject **result) {
    bool is_reflected = !is_tensor(left);
    python_call call = {is_reflected ? right : left, is_reflected ? &left : &right, 1, NULL};
    return offer_call(&(public_op){is_reflected ? o->reflected : o->method, true, NULL}, &call, any_class, result);
}

/* With an array, NumPy's rules of promotion hold. */
static void promote_with_array(const binary_operator *o, PyObject *left, PyObject *right, tl_tensor **a,
                               tl_tensor **b) {
    PyObject *common = PyObject_CallMethod(is_tensor(left) ? left : right, "_dtype_with_array", "Oi",
                                           is_tensor(left) ? right : left, o->op == tl_div);
    tl_dtype dtype;
    if (!common) callback_failed(), *a = NULL;
    if (common && to_dtype(common, &dtype) == CONVERTED) {
        *a = tl_cast(*a, dtype);
        *b = tl_cast(*b, dtype);
    }
    Py_XDECREF(common);
}

static PyObject *binary(const binary_operator *o, PyObject *left, PyObject *right) {
    PyObject *converted = NULL, *result = NULL;
    if (entrance_watchers && takes_both(left, right) && offer_operator(o, left, right, false, &result)) return result;
    tl_scope scope = tl_scope_begin(o->name);
    tl_tensor *a, *b;
    conversion outcome = to_other(left, &a, &converted);
    if (outcome == CONVERTED) outcome = to_other(right, &b, &converted);
    if (outcome != CONVERTED) {
        tl_scope_end(scope);
        bool is_taken =
            outcome == FAILED || (is_tensor_like(left, right) && offer_operator(o, left, right, true, &result));
        if (!is_taken) result = Py_NewRef(Py_NotImplemented);
    } else if (!o->reflected) {
        tl_tensor *before = tl_check_overlap(a, b) == TL_OK ? tl_before_update(a) : NULL;
        result = finish(scope, tl_update(a, o->op(before, b == a ? before : b)));
    } else {
        if (converted) promote_with_array(o, left, right, &a, &b);
        result = finish(scope, o->op(a, b));
    }
    Py_XDECREF(converted);
    return result;
}

/* X(slot, op, method, reflected method, method in place) */
/* clang-format off */
#define BINARY_OPERATORS(X)                                                           \
    X(add,          add,                 add,          add,           add_)           \
    X(subtract,     sub,                 sub,          __rsub__,      sub_)           \
    X(multiply,     mul,                 mul,          mul,           mul_)           \
    X(true_divide,  div,                 div,          __rtruediv__,  div_)           \
    X(floor_divide, floor_divide,        __floordiv__, __rfloordiv__, floor_divide_)  \
    X(remainder,    remainder,           remainder,    __rmod__,      remainder_)     \
    X(and,          bitwise_and,         __and__,      bitwise_and,   __iand__)       \
    X(or,           bitwise_or,          __or__,       bitwise_or,    __ior__)        \
    X(xor,          bitwise_xor,         __xor__,      bitwise_xor,   __ixor__)       \
    X(lshift,       bitwise_left_shift,  __lshift__,   __rlshift__,   __ilshift__)    \
    X(rshift,       bitwise_right_shift, __rshift__,   __rrshift__,   __irshift__)
/* clang-format on */

#define DEFINE_OPERATOR(slot, op, method, reflected, in_place)                      \
    static PyObject *op##_operator(PyObject *a, PyObject *b) {                      \
        return binary(&(binary_operator){tl_##op, #op, #method, #reflected}, a, b); \
    }                                                                               \
    static PyObject *op##_in_place(PyObject *a, PyObject *b) {                      \
        return binary(&(binary_operator){tl_##op, #op "_", #in_place, NULL}, a, b); \
    }
BINARY_OPERATORS(DEFINE_OPERATOR)

static PyObject *matmul_operator(PyObject *a, PyObject *b) {
    return binary(&(binary_operator){tl_matmul, "matmul", "matmul", "__rmatmul__"}, a, b);
}

static PyObject *pow_operator(PyObject *a, PyObject *b, PyObject *modulus) {
    if (modulus != Py_None) return Py_NewRef(Py_NotImplemented);
    return binary(&(binary_operator){tl_pow, "pow", "pow", "__rpow__"}, a, b);
}

static PyObject *pow_in_place(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus)) {
    return binary(&(binary_operator){tl_pow, "pow_", "pow_", NULL}, a, b);
}

static PyObject *compare(PyObject *a, PyObject *b, int which) {
    static const binary_operator comparisons[] = {
        [Py_LT] = {tl_lt, "lt", "lt", "gt"},         [Py_LE] = {tl_le, "le", "le", "ge"},
        [Py_EQ] = {tl_eq, "eq", "__eq__", "__eq__"}, [Py_NE] = {tl_ne, "ne", "ne", "ne"},
        [Py_GT] = {tl_gt, "gt", "gt", "lt"},         [Py_GE] = {tl_ge, "ge", "ge", "le"},
    };
    return binary(&comparisons[which], a, b);
}

static PyObject *unary(const char *name, tl_tensor *(*op)(tl_tensor *), PyObject *self) {
    ENTER(name, true, self, NULL, 0);
    tl_scope scope = tl_scope_begin(NULL);
    return finish(scope, op(handle_of(self)));
}

static tl_tensor *itself(tl_tensor *t) { return t; }
static PyObject *negative(PyObject *self) { return unary("neg", tl_neg, self); }
static PyObject *absolute(PyObject *self) { return unary("abs", tl_abs, self); }
static PyObject *positive(PyObject *self) { return unary("positive", itself, self); }

static PyObject *invert(PyObject *self) {
    if (!tl_dtype_is_floating(tl_dtype_of(handle_of(self)))) return unary("__invert__", tl_bitwise_not, self);
    return PyErr_Format(PyExc_TypeError, "~ needs an integer or bool tensor, not %s",
                        tl_dtype_name(tl_dtype_of(handle_of(self))));
}

static int truth(PyObject *self) {
    PyObject *answer;
    if (intercepted(&(public_op){"__bool__", true, NULL}, &(python_call){.self = self}, &answer)) {
        int is_true = answer ? PyObject_IsTrue(answer) : -1;
        Py_XDECREF(answer);
        return is_true;
    }
    double value[2];
    if (tl_numel(handle_of(self)) == 1)
        return tl_item_complex(handle_of(self), value) == TL_OK ? value[0] != 0 || value[1] != 0 : (raise_error(), -1);
    PyErr_Format(PyExc_RuntimeError, "the Boolean value of a Tensor with %lld values is ambiguous; use any() or all()",
                 (long long)tl_numel(handle_of(self)));
    return -1;
}

static PyObject *as_number(const char *name, PyObject *self, PyObject *(*convert)(PyObject *)) {
    ENTER(name, true, self, NULL, 0);
    if (tl_numel(handle_of(self)) != 1)
        return PyErr_Format(PyExc_ValueError,
                            "only one element tensors can be converted to Python scalars, and this has %lld",
                            (long long)tl_numel(handle_of(self)));
    double real;
    PyObject *item = !tl_dtype_is_complex(tl_dtype_of(handle_of(self))) ? item_of(handle_of(self))
                     : tl_item(handle_of(self), &real) == TL_OK         ? PyFloat_FromDouble(real)
                                                                        : raise_error();
    PyObject *number = item ? convert(item) : NULL;
    Py_XDECREF(item);
    return number;
}

static PyObject *as_int(PyObject *self) { return as_number("__int__", self, PyNumber_Long); }
static PyObject *as_float(PyObject *self) { return as_number("__float__", self, PyNumber_Float); }

static PyObject *as_index(PyObject *self) {
    if (tl_numel(handle_of(self)) == 1 && tl_can_cast(tl_dtype_of(handle_of(self)), TL_INT64))
        return as_number("__index__", self, PyNumber_Long);
    return PyErr_Format(PyExc_TypeError, "only an integer tensor of a single element can be converted to an index");
}

#define OPERATOR_SLOTS(slot, op, ...) {Py_nb_##slot, op##_operator}, {Py_nb_inplace_##slot, op##_in_place},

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
