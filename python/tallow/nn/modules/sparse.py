"""Lookup tables of vectors."""

from __future__ import annotations

from typing import Any, ClassVar, Self

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn import init
from tallow.nn.common_types import _Device, _DType
from tallow.nn.modules.module import Module
from tallow.nn.parameter import Parameter, _blank


class _Table(Module):
    """A row of `weight` for each index. The row at `padding_idx` starts as zeros and gets no gradient."""

    padding_idx: int | None = None
    _repr_defaults: ClassVar[dict[str, Any]]

    def _set_table(
        self, rows: int, width: int, padding_idx: int | None, given: Tensor | None, device: _Device, dtype: _DType
    ) -> None:
        name = type(self).__name__
        if padding_idx and not -rows <= padding_idx < rows:
            raise AssertionError(f"{name}: padding_idx {padding_idx} is out of range for {rows} embeddings")
        if given is not None and given.shape != (rows, width):
            raise AssertionError(f"{name}: expected a weight of shape {(rows, width)}, got {tuple(given.shape)}")
        self.num_embeddings, self.embedding_dim = rows, width
        self.padding_idx = padding_idx and padding_idx % rows
        self.weight = _blank((rows, width), device, dtype) if given is None else Parameter(given, False)
        if given is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws new vectors from the standard normal distribution."""
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx].zero_()

    def extra_repr(self) -> str:
        values = {name: getattr(self, name) for name in self._repr_defaults}
        changed = [f"{name}={value!r}" for name, value in values.items() if value != self._repr_defaults[name]]
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *changed])


def _table_shape(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.dim() != 2:
        raise AssertionError(f"from_pretrained: expected a matrix, got shape {tuple(embeddings.shape)}")
    return embeddings.shape[0], embeddings.shape[1]


_COMMON_DEFAULTS = {"max_norm": None, "norm_type": 2, "scale_grad_by_freq": False}


class Embedding(_Table):
    """Looks up a vector for each index.

    Args:
        num_embeddings, embedding_dim: how many vectors there are, and their length.
        padding_idx: an index whose vector starts as zeros and gets no gradient.
        max_norm, norm_type: a vector that is looked up is first shrunk, in place, to at most this norm of this order.
        scale_grad_by_freq: whether to divide a vector's gradient by how often the batch has its index.
        sparse: whether the gradient is a sparse tensor.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        Integers of shape (...) give (..., embedding_dim).

    Example:
        >>> nn.Embedding(100, 16)(torch.tensor([[4, 0, 99]])).shape
        torch.Size([1, 3, 16])
    """

    _repr_defaults: ClassVar = {"padding_idx": None, **_COMMON_DEFAULTS, "sparse": False}

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self._set_table(num_embeddings, embedding_dim, padding_idx, _weight, device, dtype)
        self.weight.requires_grad_(not _freeze)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input, self.weight, self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        )

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """A table that shares the rows of a matrix."""
        rows, width = _table_shape(embeddings)
        return cls(rows, width, padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse, embeddings, freeze)


class EmbeddingBag(_Table):
    """The sum, mean or maximum of the vectors of each bag of indices."""

    include_last_offset = False
    _repr_defaults: ClassVar = {**_COMMON_DEFAULTS, "mode": None, "padding_idx": None}

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = scale_grad_by_freq, sparse
        self.mode, self.include_last_offset = mode, include_last_offset
        self._set_table(num_embeddings, embedding_dim, padding_idx, _weight, device, dtype)
        self.weight.requires_grad_()

    def forward(self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None) -> Tensor:
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """A table that shares the rows of a matrix."""
        settings = (max_norm, norm_type, scale_grad_by_freq, mode, sparse, embeddings, include_last_offset, padding_idx)
        rows, width = _table_shape(embeddings)
        return cls(rows, width, *settings).requires_grad_(not freeze)
