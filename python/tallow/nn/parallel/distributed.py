"""Training one model in several processes."""

from __future__ import annotations

import contextlib
import weakref
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from tallow import _core, distributed
from tallow._C import Tensor
from tallow.distributed import ProcessGroup
from tallow.nn.common_types import _Device
from tallow.nn.modules.module import Module
from tallow.nn.parallel.data_parallel import _gpu, _moved
from tallow.nn.parameter import UninitializedParameter


class DistributedDataParallel(Module):
    """Wraps a module as `module`, starts it from the first rank's weights, and averages its gradients over the ranks.

    `gradient_as_bucket_view` is only a hint about memory: gradients have no lasting second copy either way.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[_Device] | None = None,
        output_device: _Device = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: ProcessGroup | None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        from tallow.distributed._group import _own

        super().__init__()
        self.module, self.dim, self.process_group = module, dim, _own(process_group)
        self.broadcast_buffers, self.find_unused_parameters = broadcast_buffers, find_unused_parameters
        self.static_graph, self.bucket_bytes_cap = (
            static_graph,
            int((25 if bucket_cap_mb is None else bucket_cap_mb) * 2**20),
        )
        self.parameters_to_ignore = set(getattr(module, "_ddp_params_and_buffers_to_ignore", ()))
        self.require_backward_grad_sync = self.require_forward_param_sync = True

        parameters = self._kept(module.named_parameters())
        if any(isinstance(tensor, UninitializedParameter) for tensor in parameters.values()):
            raise RuntimeError("DistributedDataParallel: run a lazy module once before wrapping it")
        if not any(tensor.requires_grad for tensor in parameters.values()):
            raise RuntimeError(
                "DistributedDataParallel is not needed for a module with no parameter that requires grad"
            )
        self.device = next(iter(parameters.values())).device
        if device_ids and (len(device_ids) > 1 or self.device.type != "cuda"):
            raise ValueError(f"device_ids must be None or the module's one GPU, but the module is on {self.device}")
        self.device_ids = [_gpu(device_ids[0]).index] if device_ids else None
        self.output_device = (
            _gpu(device_ids[0] if output_device is None else output_device).index if device_ids else None
        )

        self._attach()
        if init_sync:
            self._check_same_model(parameters | self._kept(module.named_buffers() if broadcast_buffers else ()))
            self._broadcast("weights", list(parameters.values()))
            self._broadcast_buffers()

    def _kept(self, named: Any) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in named if name not in self.parameters_to_ignore}

    def _attach(self) -> None:
        from tallow.nn.parallel._reducer import Reducer

        trained = {
            name: tensor for name, tensor in self._kept(self.module.named_parameters()).items() if tensor.requires_grad
        }
        self._reducer = Reducer(
            trained, self.process_group, self.bucket_bytes_cap, self.find_unused_parameters, self.static_graph
        )
        self._detach = weakref.finalize(self, self._reducer.detach)
        # Modules may replace their buffers, so what is kept is where to find them.
        owners = {name: name.rpartition(".") for name in self._kept(self.module.named_buffers())}
        self._buffer_places = [(self.module.get_submodule(path)._buffers, key) for path, _, key in owners.values()]

    def _check_same_model(self, tensors: dict[str, Tensor]) -> None:
        from tallow import distributed

        group, own = (
            self.process_group,
            [f"{tuple(t.shape)} {t.dtype}{' frozen' * (not t.requires_grad)}" for t in tensors.values()],
        )
        digest = _core.tensor([zlib.crc32(repr(own).encode())], device=self.device)
        distributed.all_gather_into_tensor(digests := digest.new_empty(group.size()), digest, group)
        if len(set(digests.tolist())) == 1:
            return
        models: list[Any] = [None] * group.size()
        distributed.all_gather_object(models, own, group)
        rank = next(rank for rank, model in enumerate(models) if model != own)
        name, ours, theirs = next(
            row
            for row in zip([*tensors, "a further tensor"], [*own, "missing"], [*models[rank], "missing"])
            if row[1] != row[2]
        )
        raise RuntimeError(
            f"DistributedDataParallel needs the same model on all ranks, but {name} is {ours} on rank "
            f"{distributed.get_rank()} and {theirs} on rank {distributed.get_global_rank(group, rank)}"
        )

    def _broadcast(self, what: str, tensors: list[Tensor]) -> None:
        from tallow.distributed._call import Call

        if tensors and self.process_group.size() > 1:
            signature = f"the broadcast of DistributedDataParallel's {len(tensors)} {what}"
            self.process_group._start(Call("broadcast", signature, tensors, same_shapes=True), False)

    def _broadcast_buffers(self) -> None:
        if self.broadcast_buffers and self.process_group.size() > 1:
            self._broadcast("buffers", [t for buffers, key in self._buffer_places if (t := buffers[key]) is not None])

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        reduces = _core.is_grad_enabled() and self.require_backward_grad_sync
        if _core.is_grad_enabled():
            self._reducer.check_finished()
        if self.require_forward_param_sync:
            self._broadcast_buffers()
        if self.device_ids:
            inputs, kwargs = _moved((inputs, kwargs), _gpu(self.device_ids[0]))
        output = self.module(*inputs, **kwargs)
        self.require_forward_param_sync = reduces
        self._reducer.armed |= reduces
        moves = self.device_ids and self.output_device != self.device_ids[0]
        return _moved(output, _gpu(self.output_device)) if moves else output

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Gradients of forward passes inside the block add up locally, and are averaged with the first one after it."""
        outer, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = outer

    def _set_static_graph(self) -> None:
        self.static_graph = True
        self._detach()
        self._attach()

    def join(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not built: every rank must run the same number of steps."""
        raise NotImplementedError("DistributedDataParallel.join is not built: give every rank as many batches")

    def register_comm_hook(self, state: object, hook: object) -> NoReturn:
        """Not built: gradients are always averaged as they are."""
        raise NotImplementedError("DistributedDataParallel.register_comm_hook is not built")

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group is not distributed.group.WORLD:
            raise RuntimeError("DistributedDataParallel can be copied or pickled only with the default process group")
        return {
            k: v
            for k, v in super().__getstate__().items()
            if k not in ("process_group", "_reducer", "_detach", "_buffer_places")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        from tallow.distributed._group import _own

        super().__setstate__(state)
        self.process_group = _own(None)
        self._attach()
