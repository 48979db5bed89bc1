"""Hooks are never saved, so none needs a mark or a warning."""

from tallow.compiler import _nothing, _unchanged

unserializable_hook, warn_if_has_hooks = _unchanged, _nothing
