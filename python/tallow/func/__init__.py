"""Transforms that make one function from another. They nest in any order."""

from tallow.autograd._mapping import vmap
from tallow.func._derivatives import debug_unwrap, functionalize, grad, grad_and_value, jvp, linearize, vjp
from tallow.func._jacobians import hessian, jacfwd, jacrev
from tallow.func._modules import functional_call, replace_all_batch_norm_modules_, stack_module_state

__all__ = [
    "debug_unwrap",
    "functional_call",
    "functionalize",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "linearize",
    "replace_all_batch_norm_modules_",
    "stack_module_state",
    "vjp",
    "vmap",
]
