"""The base of `no_grad` and its kin, on which libraries build modes of their own."""

from tallow.autograd.grad_mode import Mode

_DecoratorContextManager = _NoParamDecoratorContextManager = Mode
