"""A softmax that spends less on rare classes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from tallow import _core
from tallow._C import Tensor
from tallow.nn.common_types import _Device, _DType
from tallow.nn.modules.container import ModuleList, Sequential
from tallow.nn.modules.linear import Linear
from tallow.nn.modules.module import Module


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """Classes, the most frequent first, are cut into a head and clusters; each cluster has a narrower projection."""

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.cutoffs = [*cutoffs, n_classes]
        if not cutoffs or any(low >= high for low, high in itertools.pairwise([0, *self.cutoffs])):
            raise ValueError(f"cutoffs must be increasing numbers from 1 to {n_classes - 1}, got {cutoffs}")
        self.in_features, self.n_classes, self.div_value, self.head_bias = in_features, n_classes, div_value, head_bias
        self.shortlist_size, self.n_clusters = cutoffs[0], len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(itertools.pairwise(self.cutoffs), 1):
            sizes = (in_features, int(in_features // div_value**depth), high - low)
            self.tail.append(Sequential(*(Linear(a, b, False, device, dtype) for a, b in itertools.pairwise(sizes))))

    def reset_parameters(self) -> None:
        """Draws new parameters."""
        for layer in (self.head, *itertools.chain(*self.tail)):
            layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """The log-probability of each target, and the mean of their negations."""
        if target_.dim() > 1 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(f"input of shape {tuple(input_.shape)} does not fit targets of {tuple(target_.shape)}")
        rows, targets = input_.reshape(-1, input_.shape[-1]), target_.reshape(-1)
        if ((targets < 0) | (targets >= self.n_classes)).any():
            raise RuntimeError(f"targets must be from 0 to {self.n_classes - 1}")
        in_head, within = targets.clone(), rows.new_zeros(len(rows))
        for cluster, (low, high) in enumerate(itertools.pairwise(self.cutoffs)):
            members = ((targets >= low) & (targets < high)).nonzero()[:, 0]
            if len(members):
                in_head[members] = self.shortlist_size + cluster
                scores = self.tail[cluster](rows[members]).log_softmax(1)
                within[members] = scores.gather(1, targets[members, None] - low)[:, 0]
        output = within + self.head(rows).log_softmax(1).gather(1, in_head[:, None])[:, 0]
        return _ASMoutput(output.reshape(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probability of every class."""
        common, clusters = self.head(input).log_softmax(1).split([self.shortlist_size, self.n_clusters], 1)
        rare = [layers(input).log_softmax(1) + clusters[:, at, None] for at, layers in enumerate(self.tail)]
        return _core.cat([common, *rare], 1)

    def predict(self, input: Tensor) -> Tensor:
        """The most probable class of each row."""
        return self.log_prob(input).argmax(1)
