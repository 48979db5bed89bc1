# Elementwise ops.

forms: function method inplace out

abs|absolute(Tensor input) -> Tensor
    The absolute value of each element.
neg|negative(Tensor input) -> Tensor
    The negative of each element.
sign(Tensor input) -> Tensor
    -1, 0 or 1 by each element's sign.
floor(Tensor input) -> Tensor
    Each element rounded down.
ceil(Tensor input) -> Tensor
    Each element rounded up.
trunc|fix(Tensor input) -> Tensor
    Each element rounded towards zero.
round(Tensor input) -> Tensor
    Each element rounded to the nearest whole number, or to the even one of two.
round(Tensor input, *, int decimals) -> Tensor
    = tl_round_to(input, decimals)
frac(Tensor input) -> Tensor
    What is left of each element after its whole part.
sinc(Tensor input) -> Tensor
    sin(pi x) / (pi x), which is 1 at 0.
deg2rad(Tensor input) -> Tensor
    = tl_mul(input, tl_real(3.141592653589793 / 180))
    Degrees as radians.
rad2deg(Tensor input) -> Tensor
    = tl_mul(input, tl_real(180 / 3.141592653589793))
    Radians as degrees.
square(Tensor input) -> Tensor
    The square of each element.
reciprocal(Tensor input) -> Tensor
    One over each element.
sqrt(Tensor input) -> Tensor
    The square root of each element.
rsqrt(Tensor input) -> Tensor
    One over the square root of each element.
exp(Tensor input) -> Tensor
    e to the power of each element.
exp2(Tensor input) -> Tensor
    2 to the power of each element.
expm1(Tensor input) -> Tensor
    exp(x) - 1, accurate near zero.
log(Tensor input) -> Tensor
    The natural logarithm of each element.
log2(Tensor input) -> Tensor
    The logarithm to base 2 of each element.
log10(Tensor input) -> Tensor
    The logarithm to base 10 of each element.
log1p(Tensor input) -> Tensor
    log(1 + x), accurate near zero.
sigmoid(Tensor input) -> Tensor
    1 / (1 + exp(-x)) of each element.
erf(Tensor input) -> Tensor
    The error function of each element.
erfc(Tensor input) -> Tensor
    1 - erf(x), accurate for large x.
erfinv(Tensor input) -> Tensor
    The inverse error function of each element.
bitwise_not(Tensor input) -> Tensor
    Each element with its bits flipped.
logical_not(Tensor input) -> Tensor
    Whether each element is zero.
sin(Tensor input) -> Tensor
    The sine of each element.
asin|arcsin(Tensor input) -> Tensor
    The inverse sine of each element.
sinh(Tensor input) -> Tensor
    The hyperbolic sine of each element.
asinh|arcsinh(Tensor input) -> Tensor
    The inverse hyperbolic sine of each element.
cos(Tensor input) -> Tensor
    The cosine of each element.
acos|arccos(Tensor input) -> Tensor
    The inverse cosine of each element.
cosh(Tensor input) -> Tensor
    The hyperbolic cosine of each element.
acosh|arccosh(Tensor input) -> Tensor
    The inverse hyperbolic cosine of each element.
tan(Tensor input) -> Tensor
    The tangent of each element.
atan|arctan(Tensor input) -> Tensor
    The inverse tangent of each element.
tanh(Tensor input) -> Tensor
    The hyperbolic tangent of each element.
atanh|arctanh(Tensor input) -> Tensor
    The inverse hyperbolic tangent of each element.

add(Operand input, Operand other, *, Number? alpha=None) -> Tensor
    = tl_add_scaled(input, other, alpha)
    input + alpha * other.
add(Tensor input, Number alpha, Tensor other) -> Tensor
    = tl_add_scaled(input, other, alpha)
sub|subtract(Operand input, Operand other, *, Number? alpha=None) -> Tensor
    = tl_sub_scaled(input, other, alpha)
    input - alpha * other.
mul|multiply(Operand input, Operand other) -> Tensor
    input * other.
div|divide(Operand input, Operand other, *, str? rounding_mode=None) -> Tensor
    = tl_div_rounded(input, other, rounding_mode)
    input / other, rounded if the mode is 'floor' or 'trunc'.
true_divide(Operand input, Operand other) -> Tensor
    = tl_div(input, other)
    input / other, always in floating point.
floor_divide(Operand input, Operand other) -> Tensor
    input / other, rounded down.
remainder(Tensor input, Operand other) -> Tensor
    What floor division leaves, with the divisor's sign.
remainder(Operand input, Tensor other) -> Tensor  [function out]
fmod(Tensor input, Operand other) -> Tensor
    What truncating division leaves, with the dividend's sign.
pow(Tensor input, Operand exponent) -> Tensor
    input to the power of exponent.
pow(Operand input, Tensor exponent) -> Tensor  [function out]
atan2|arctan2(Tensor input, Tensor other) -> Tensor
    The angle of each point (other, input).
hypot(Tensor input, Tensor other) -> Tensor
    sqrt(input ** 2 + other ** 2), without overflow on the way.
copysign(Tensor input, Operand other) -> Tensor
    The magnitudes of input with the signs of other.
gcd(Tensor input, Tensor other) -> Tensor
    The greatest common divisor of each pair.
lcm(Tensor input, Tensor other) -> Tensor
    The least common multiple of each pair.
heaviside(Tensor input, Tensor values) -> Tensor
    0 below zero, 1 above it, and the values at zero.
float_power(Tensor input, Operand exponent) -> Tensor
    = tl_pow(widest(input, exponent), widest(exponent, input))
    pow() in float64.
float_power(Operand input, Tensor exponent) -> Tensor  [function out]
    = tl_pow(widest(input, exponent), widest(exponent, input))
nan_to_num(Tensor input, Number? nan=None, Number? posinf=None, Number? neginf=None) -> Tensor
    The tensor with NaNs and infinities replaced: by default with 0 and the dtype's extremes.
addcmul(Tensor input, Tensor tensor1, Tensor tensor2, *, Number? value=None) -> Tensor
    input + value * tensor1 * tensor2.
addcmul(Tensor input, Number value, Tensor tensor1, Tensor tensor2) -> Tensor
    = tl_addcmul(input, tensor1, tensor2, value)
addcdiv(Tensor input, Tensor tensor1, Tensor tensor2, *, Number? value=None) -> Tensor
    input + value * tensor1 / tensor2.
addcdiv(Tensor input, Number value, Tensor tensor1, Tensor tensor2) -> Tensor
    = tl_addcdiv(input, tensor1, tensor2, value)
lerp(Tensor input, Tensor end, Operand weight) -> Tensor
    input + weight * (end - input).
clamp|clip(Tensor input, Operand? min=None, Operand? max=None) -> Tensor
    Each element brought within the bounds.
clamp_min(Tensor input, Operand min) -> Tensor
    = tl_clamp(input, min, TL_NONE)
    Each element raised to at least min.
clamp_max(Tensor input, Operand max) -> Tensor
    = tl_clamp(input, TL_NONE, max)
    Each element lowered to at most max.
masked_fill(Tensor input, Tensor mask, Operand value) -> Tensor
    The tensor with a value wherever the mask is true.

eq(Tensor input, Operand other) -> Tensor
    input == other, element by element.
ne|not_equal(Tensor input, Operand other) -> Tensor
    input != other, element by element.
lt|less(Tensor input, Operand other) -> Tensor
    input < other, element by element.
le|less_equal(Tensor input, Operand other) -> Tensor
    input <= other, element by element.
gt|greater(Tensor input, Operand other) -> Tensor
    input > other, element by element.
ge|greater_equal(Tensor input, Operand other) -> Tensor
    input >= other, element by element.
logical_and(Tensor input, Tensor other) -> Tensor
    Whether both elements are other than zero.
logical_or(Tensor input, Tensor other) -> Tensor
    Whether either element is other than zero.
logical_xor(Tensor input, Tensor other) -> Tensor
    Whether just one of the elements is other than zero.
bitwise_and(Tensor input, Operand other) -> Tensor
    input & other, element by element.
bitwise_and(Operand input, Tensor other) -> Tensor  [function out]
bitwise_or(Tensor input, Operand other) -> Tensor
    input | other, element by element.
bitwise_or(Operand input, Tensor other) -> Tensor  [function out]
bitwise_xor(Tensor input, Operand other) -> Tensor
    input ^ other, element by element.
bitwise_xor(Operand input, Tensor other) -> Tensor  [function out]
bitwise_left_shift(Tensor input, Operand other) -> Tensor
    input << other, element by element.
bitwise_left_shift(Operand input, Tensor other) -> Tensor  [function out]
bitwise_right_shift(Tensor input, Operand other) -> Tensor
    input >> other, element by element.
bitwise_right_shift(Operand input, Tensor other) -> Tensor  [function out]

forms: function method out

isnan(Tensor input) -> Tensor
    Whether each element is NaN.
isinf(Tensor input) -> Tensor
    Whether each element is infinite.
isfinite(Tensor input) -> Tensor
    Whether each element is neither infinite nor NaN.
isposinf(Tensor input) -> Tensor
    = tl_ge(input, tl_real(INFINITY))
    Whether each element is positive infinity.
isneginf(Tensor input) -> Tensor
    = tl_le(input, tl_real(-INFINITY))
    Whether each element is negative infinity.
fmax(Tensor input, Tensor other) -> Tensor
    The larger of each pair of elements; a NaN loses.
fmin(Tensor input, Tensor other) -> Tensor
    The smaller of each pair of elements; a NaN loses.
rsub(Tensor input, Operand other, *, Number? alpha=None) -> Tensor  [function]
    = tl_sub_scaled(other, input, alpha)
    other - alpha * input.
where(Tensor condition) -> Tensors  [function]
    = tl_unbind(tl_nonzero(tl_ndim(condition) ? condition : tl_flatten(condition, 0, -1)), 1)
signbit(Tensor input) -> Tensor
    Whether each element has its sign bit set.
maximum(Tensor input, Tensor other) -> Tensor
    The larger of each pair of elements; a NaN wins.
minimum(Tensor input, Tensor other) -> Tensor
    The smaller of each pair of elements; a NaN wins.
where(Tensor condition, Operand input, Operand other) -> Tensor
    input where the condition holds, and other elsewhere.

forms: function method

isclose(Tensor input, Tensor other, float rtol=1e-5, float atol=1e-8, bool equal_nan=False) -> Tensor
    Whether each element is within atol + rtol * |other| of the other.
allclose(Tensor input, Tensor other, float rtol=1e-5, float atol=1e-8, bool equal_nan=False) -> bool
    Whether isclose() holds everywhere.
equal(Tensor input, Tensor other) -> bool
    Whether two tensors have the same shape and values.
