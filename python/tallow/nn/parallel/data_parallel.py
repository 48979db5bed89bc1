"""Running a module on a device of its own, with its inputs moved there."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from tallow import _core, cuda
from tallow._C import Tensor
from tallow._caller import warn
from tallow.nn.common_types import _Device
from tallow.nn.modules.module import Module
from tallow.nn.parallel.parallel_apply import parallel_apply
from tallow.nn.parallel.replicate import replicate
from tallow.nn.parallel.scatter_gather import gather, scatter_kwargs


def _moved(value: Any, device: _core.device) -> Any:
    if isinstance(value, Tensor):
        return value.to(device)
    if isinstance(value, dict):
        moved = copy.copy(value)
        moved.update((key, _moved(item, device)) for key, item in value.items())
        return moved
    if isinstance(value, (tuple, list)):
        return getattr(value, "_make", type(value))(_moved(item, device) for item in value)
    return value


def _gpu(name: _Device) -> _core.device:
    index = name if isinstance(name, int) else _core.device(name or "cuda").index
    return _core.device("cuda", cuda.current_device() if index is None else index)


class DataParallel(Module):
    """Wraps a module as `module`, and runs it on the first of `device_ids`: a batch is not split between GPUs."""

    def __init__(
        self, module: Module, device_ids: Sequence[_Device] | None = None, output_device: _Device = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module, self.dim = module, dim
        self.device_ids: list[int | None] = []
        if cuda.is_available():
            self.device_ids = [_gpu(name).index for name in device_ids or range(cuda.device_count())]
            self.src_device_obj = _gpu(self.device_ids[0])
            self.output_device = _gpu(self.src_device_obj if output_device is None else output_device).index
            if len(self.device_ids) == 1:
                module.to(self.src_device_obj)
            else:
                warn(
                    f"DataParallel uses one GPU, {self.src_device_obj}, of the {len(self.device_ids)} that it has; "
                    "DistributedDataParallel uses them all"
                )

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*inputs, **kwargs)
        output = self.module(*_moved(inputs, self.src_device_obj), **_moved(kwargs, self.src_device_obj))
        return output if self.output_device == self.device_ids[0] else _moved(output, _gpu(self.output_device))

    # The steps of a split batch, for subclasses whose own `forward` takes them.

    def scatter(self, inputs: tuple[Any, ...], kwargs: dict[str, Any] | None, device_ids: Sequence[Any]) -> Any:
        """Each GPU's share of the arguments, and of the keywords."""
        return scatter_kwargs(inputs, kwargs, device_ids, self.dim)

    def replicate(self, module: Module, device_ids: Sequence[Any]) -> list[Module]:
        """A twin of the module on each GPU."""
        return replicate(module, device_ids, not _core.is_grad_enabled())

    def parallel_apply(self, replicas: Sequence[Module], inputs: Sequence[Any], kwargs: Any) -> list[Any]:
        """Each twin's output."""
        return parallel_apply(replicas, inputs, kwargs, self.device_ids[: len(replicas)])

    def gather(self, outputs: Sequence[Any], output_device: Any) -> Any:
        """The outputs, joined."""
        return gather(outputs, output_device, self.dim)


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Sequence[_Device] | None = None,
    output_device: _Device = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    """One call of a module through `DataParallel`."""
    args = inputs if isinstance(inputs, tuple) else (inputs,)
    return DataParallel(module, device_ids, output_device, dim)(*args, **(module_kwargs or {}))
