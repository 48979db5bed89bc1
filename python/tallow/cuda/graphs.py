"""CUDA graphs: a stream's work, captured once and replayed at the cost of one launch."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tallow import _C, _core, autograd
from tallow._C import Tensor
from tallow.cuda.streams import Stream, current_stream, is_current_stream_capturing
from tallow.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

__all__ = ["CUDAGraph", "graph", "graph_pool_handle", "is_current_stream_capturing", "make_graphed_callables"]

Pool = tuple[int, int]
_pools = itertools.count(1)


def graph_pool_handle() -> Pool:
    """A new pool of memory. Graphs that share one must be replayed in the order of their capture."""
    return 0, next(_pools)


class CUDAGraph:
    """Captured work. A replay reads and writes the memory of the tensors that it was captured with."""

    def __init__(self, keep_graph: bool = False) -> None:
        if keep_graph:
            raise NotImplementedError("CUDAGraph(keep_graph=True) is not supported")
        self._capture: object = None

    def _captured(self) -> object:
        if not self._capture:
            raise RuntimeError("this CUDAGraph has captured nothing")
        return self._capture

    def capture_begin(self, pool: Pool | None = None, capture_error_mode: str = "global") -> None:
        """Begins to capture the current stream. In every mode, only calls that concern that stream are refused."""
        if capture_error_mode not in ("global", "thread_local", "relaxed"):
            raise RuntimeError(
                f"capture_error_mode must be global, thread_local or relaxed, not {capture_error_mode!r}"
            )
        if self._capture:
            raise RuntimeError("this CUDAGraph already holds a capture; reset() it, or make another")
        self._pool = pool or graph_pool_handle()
        self._capture = _C._capture_begin(current_stream(), self._pool[1])

    def capture_end(self) -> None:
        """Ends the capture."""
        _C._capture_end(self._captured())

    def replay(self) -> None:
        """Runs the captured work on the current stream."""
        _C._capture_replay(self._captured())

    def reset(self) -> None:
        """Forgets the capture."""
        self._capture = None

    def pool(self) -> Pool:
        """Its pool of memory, for another graph to share."""
        self._captured()
        return self._pool


class graph:
    """Captures a block's work on a stream of its own, or on the given one."""

    _streams: ClassVar[dict[int, Stream]] = {}

    def __init__(
        self,
        cuda_graph: CUDAGraph,
        pool: Pool | None = None,
        stream: Stream | None = None,
        capture_error_mode: str = "global",
    ) -> None:
        if not stream and _C._current_gpu() not in self._streams:
            self._streams[_C._current_gpu()] = Stream()
        self.cuda_graph, self.capture_stream = cuda_graph, stream or self._streams[_C._current_gpu()]
        self._options = pool, capture_error_mode

    def __enter__(self) -> None:
        _C._empty_cache(self.capture_stream.device)  # which waits for the GPU, and makes room for the pool
        self.capture_stream.__enter__()
        try:
            self.cuda_graph.capture_begin(*self._options)
        except BaseException:
            self.capture_stream.__exit__()
            raise

    def __exit__(self, *exception: object) -> None:
        try:
            self.cuda_graph.capture_end()
        finally:
            self.capture_stream.__exit__()


class _Graphed:
    """A callable's forward and backward graphs, with the tensors that they read and write."""

    def __init__(self, function: Any, args: tuple[Any, ...], allow_unused: bool) -> None:
        self.function, self.args, self.allow_unused = function, args, allow_unused
        self.weights = list(function.parameters()) if hasattr(function, "parameters") else []
        self.inputs = [*tree_leaves(args), *self.weights]
        if not all(isinstance(x, Tensor) for x in self.inputs):
            raise AssertionError("make_graphed_callables: sample_args must hold only tensors")
        self.forward, self.backward = CUDAGraph(), CUDAGraph()

    def run_forward(self) -> None:
        self.outputs, self.structure = tree_flatten(self.function(*self.args))

    def make_seeds(self) -> None:
        self.seeds = [_core.zeros_like(y) if y.requires_grad else None for y in self.outputs]

    def run_backward(self) -> None:
        ends, wanted = ([x for x in xs if x.requires_grad] for xs in (self.outputs, self.inputs))
        seeds = [seed for seed in self.seeds if seed is not None]
        found = iter(autograd.grad(ends, wanted, seeds, allow_unused=self.allow_unused) if ends and wanted else ())
        self.gradients = [next(found, None) if x.requires_grad else None for x in self.inputs]

    def replayer(self) -> Callable[..., Any]:
        def replay(work: CUDAGraph, given: Sequence[Any], read: Sequence[Any], written: Sequence[Any]) -> Any:
            for kept, new in zip(read, given, strict=True):
                if kept is not None and kept is not new:
                    kept.copy_(new)
            work.replay()
            return tuple(x if x is None else x.detach() for x in written)

        class Graphed(autograd.Function):
            @staticmethod
            def forward(ctx: Any, *inputs: Tensor) -> Any:
                return replay(self.forward, inputs, self.inputs, self.outputs)

            @staticmethod
            @autograd.function.once_differentiable
            def backward(ctx: Any, *seeds: Tensor) -> Any:
                gradients = replay(self.backward, seeds, self.seeds, self.gradients)
                return tuple(g if g is None else g.clone() for g in gradients)  # a .grad must outlast the next replay

        return lambda *args: tree_unflatten(Graphed.apply(*tree_leaves(args), *self.weights), self.structure)

    def stand_in(self) -> Any:
        """A module keeps its own forward for the mode that it was not captured in."""
        module, graphed = self.function, self.replayer()
        if not hasattr(module, "training"):
            return graphed
        mode, plain = module.training, module.forward
        module.forward = lambda *args: (graphed if module.training == mode else plain)(*args)
        return module


def make_graphed_callables(
    callables: Any,
    sample_args: Any,
    num_warmup_iters: int = 3,
    allow_unused_input: bool = False,
    pool: Pool | None = None,
) -> Any:
    """Makes a function or module, or a tuple of them in the order of their calls, run as graphs, backward too."""
    several = isinstance(callables, tuple)
    pairs = zip(callables, sample_args, strict=True) if several else [(callables, sample_args)]
    parts = [_Graphed(function, args, allow_unused_input) for function, args in pairs]
    for part, _ in itertools.product(parts, range(num_warmup_iters)):
        part.run_forward()
        part.make_seeds()
        part.run_backward()
    pool = pool or graph_pool_handle()
    for part in parts:
        with graph(part.forward, pool):
            part.run_forward()
    for part in reversed(parts):
        part.make_seeds()
        with graph(part.backward, pool):
            part.run_backward()
    return tuple(part.stand_in() for part in parts) if several else parts[0].stand_in()
