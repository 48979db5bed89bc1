"""The initialisers' inner names."""

from tallow.nn import init

_no_grad_trunc_normal_, _no_grad_zero_ = init.trunc_normal_, init.zeros_
