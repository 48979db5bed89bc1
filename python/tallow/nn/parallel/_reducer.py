"""Averaging gradients over the ranks, a bucket at a time, while backward still runs."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from tallow import _core
from tallow._C import Tensor
from tallow.autograd._passes import _after_backward
from tallow.distributed import ProcessGroup, ReduceOp, Work
from tallow.distributed._call import Call

# The first bucket of parameters is the last to be ready, and nothing is left to overlap with it.
_LAST_BUCKET_BYTES = 1 << 20


def _buckets(parameters: Sequence[Tensor], capacity: float) -> list[list[int]]:
    """Runs of parameters on one device, in the order that their gradients are expected: the reverse of their own."""
    buckets: list[list[int]] = []
    room = 0.0
    for index, parameter in enumerate(parameters):
        if room <= 0 or parameter.device != parameters[index - 1].device:
            room = capacity if buckets else min(capacity, _LAST_BUCKET_BYTES)
            buckets.append([])
        buckets[-1].append(index)
        room -= parameter.nbytes
    return buckets[::-1]


class Reducer:
    """Once armed by a forward pass, reduces each bucket when its gradients are there and those before it have gone.

    All ranks thus make the same calls, in whatever order their gradients come.
    """

    def __init__(
        self, named: dict[str, Tensor], group: ProcessGroup, capacity: float, allow_unused: bool, static: bool
    ) -> None:
        self._names, self._parameters, self._group = list(named), list(named.values()), group
        self._allow_unused, self.learning = allow_unused or static, static
        self._buckets = _buckets(self._parameters, capacity)
        self._bucket_of = {index: number for number, bucket in enumerate(self._buckets) for index in bucket}
        self._expected = [1] * len(named)  # how often a pass adds to each gradient; a static graph's first pass tells
        self._bucket_totals = [len(bucket) for bucket in self._buckets]
        self.armed = self._begun = False
        self._hooks = [
            parameter.register_post_accumulate_grad_hook(functools.partial(self._mark, index))
            for index, parameter in enumerate(self._parameters)
        ]

    def detach(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def check_finished(self) -> None:
        if self._begun:
            unused = [name for name, left in zip(self._names, self._left) if left]
            self.armed = self._begun = False
            raise RuntimeError(
                f"Expected to have finished reduction in the prior iteration, but on rank {self._group.rank()} the "
                f"last backward pass gave no gradient to {', '.join(unused[:8])}{' and more' * (len(unused) > 8)}; "
                "if that is as meant, pass find_unused_parameters=True to DistributedDataParallel"
            )

    def _begin(self) -> None:
        self._begun = True
        self._left = [0] * len(self._expected) if self.learning else self._expected.copy()
        self._waiting = self._bucket_totals.copy()
        self._works: list[Work] = []
        self._stand_ins: dict[int, Tensor] = {}
        if self._allow_unused:
            _after_backward(self._finish)

    def _mark(self, index: int, parameter: Tensor) -> None:
        if not self._begun:
            if not self.armed:
                return
            self._begin()
        self._left[index] -= 1
        if self.learning:
            return
        if self._left[index] < 0:
            self.armed = self._begun = False
            raise RuntimeError(
                f"DistributedDataParallel: {self._names[index]} got more gradients in one iteration than expected. "
                "Reentrant checkpoints that share a weight need static_graph=True, and a static graph must not change"
            )
        waiting, number = self._waiting, self._bucket_of[index]
        waiting[number] -= 1
        if waiting[number] == 0:
            while len(self._works) < len(waiting) and waiting[len(self._works)] == 0:
                self._launch_next()
            if len(self._works) == len(waiting) and not self._allow_unused:
                self._finish()

    def _stand_in(self, index: int) -> Tensor:
        return self._stand_ins.setdefault(index, _core.zeros_like(self._parameters[index]))

    def _launch_next(self) -> None:
        number, parameters = len(self._works), self._parameters
        grads = [self._stand_in(i) if (grad := parameters[i].grad) is None else grad for i in self._buckets[number]]
        signature = f"the all_reduce of DistributedDataParallel's bucket {number} ({len(grads)} gradients)"
        self._works.append(
            self._group._start(Call("all_reduce", signature, grads, op=ReduceOp.AVG, same_shapes=True), True)
        )

    def _finish(self) -> None:
        self.armed = self._begun = False
        if self.learning:
            self.learning, self._expected = False, [-left for left in self._left]
            self._bucket_totals = [sum(self._expected[index] for index in bucket) for bucket in self._buckets]
        while len(self._works) < len(self._buckets):
            self._launch_next()
        for work in self._works:
            work.wait()
        if self._allow_unused:
            self._adopt_stand_ins()
        self._works, self._stand_ins = [], {}

    def _adopt_stand_ins(self) -> None:
        """A parameter that only other ranks used gets the average. One that no rank used keeps no gradient."""
        used = [index not in self._stand_ins for index in range(len(self._parameters))]
        flags = _core.tensor(used, dtype=_core.uint8, device=self._parameters[0].device)
        signature = "the all_reduce of the parameters that DistributedDataParallel found used"
        self._group._start(Call("all_reduce", signature, [flags], op=ReduceOp.MAX), False)
        used = flags.tolist() if self._stand_ins else used
        for index, grad in self._stand_ins.items():
            if used[index]:
                self._parameters[index].grad = grad
