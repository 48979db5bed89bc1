"""The results of a model's inner modules. Hooks gather them, so any model will do, but a node must be a module."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from functools import partial
from typing import Any

from tallow import nn


class _Gathered(BaseException):
    """Ends the forward pass once the last result is there."""


class _Extractor(nn.Module):
    def __init__(self, model: nn.Module, train_nodes: Any, eval_nodes: Any) -> None:
        super().__init__()
        self.__dict__["_model"] = model  # its members are entered below, under their own names
        for name, child in model.named_children():
            self.add_module(name, child)
        for name, parameter in model.named_parameters(recurse=False):
            self.register_parameter(name, parameter)
        self._wanted = {True: self._locate(train_nodes), False: self._locate(eval_nodes)}
        self.training = model.training

    def _locate(self, nodes: Any) -> dict[tuple[str, int], str]:
        """Maps (module, which call of it) to the result's key: `relu_1` is the second call of `relu`."""
        modules, wanted = dict(self._model.named_modules(remove_duplicate=False)), {}
        for node, key in nodes.items() if isinstance(nodes, dict) else zip(nodes, nodes):
            again = None if node in modules else re.fullmatch(r"(.+)_(\d+)", node)
            name, call = (again[1], int(again[2])) if again else (node, 0)
            if name not in modules:
                raise ValueError(f"node '{node}' is no module of the model; only the results of modules are extracted")
            wanted[name, call] = str(key)
        return wanted

    def _apply(self, *args: Any, **kwargs: Any) -> Any:
        self._model._apply(*args, **kwargs)
        return self

    def train(self, mode: bool = True) -> Any:
        self._model.training = mode
        return super().train(mode)

    def forward(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        wanted, calls, results = self._wanted[self.training], Counter[str](), {}

        def gather(name: str, module: nn.Module, inputs: Any, output: Any) -> None:
            if (name, calls[name]) in wanted:
                results[wanted[name, calls[name]]] = output
            calls[name] += 1
            if len(results) == len(wanted):
                raise _Gathered

        with contextlib.suppress(_Gathered), contextlib.ExitStack() as hooks:
            for name in {name for name, _ in wanted}:
                hooks.callback(self._model.get_submodule(name).register_forward_hook(partial(gather, name)).remove)
            self._model(*args, **kwargs)
            raise ValueError(f"the model never computed {[key for key in wanted.values() if key not in results]}")
        return results


def create_feature_extractor(
    model: nn.Module,
    return_nodes: Any = None,
    train_return_nodes: Any = None,
    eval_return_nodes: Any = None,
    tracer_kwargs: Any = None,
    suppress_diff_warning: bool = False,
) -> nn.Module:
    """Returns a module that runs the model as far as it must, and gives the named modules' results as a dict.

    Nothing is traced, so `tracer_kwargs` has nothing to steer and there is no warning to suppress.
    """
    if [not train_return_nodes, not eval_return_nodes] != [bool(return_nodes)] * 2:
        raise ValueError("give either return_nodes, or both train_return_nodes and eval_return_nodes")
    return _Extractor(model, return_nodes or train_return_nodes, return_nodes or eval_return_nodes)


def get_graph_node_names(model: nn.Module, *args: Any, **kwargs: Any) -> Any:
    """Not built, since Tallow traces no graph."""
    raise NotImplementedError("get_graph_node_names needs torch.fx; the nodes here are those of model.named_modules()")
