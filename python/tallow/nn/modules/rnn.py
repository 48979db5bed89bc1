"""Recurrent layers, and their single steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow._caller import warn
from tallow.amp.autocast_mode import is_autocast_enabled
from tallow.nn import init
from tallow.nn.common_types import _Device, _DType
from tallow.nn.modules.module import Module
from tallow.nn.modules.utils import _check_rank
from tallow.nn.parameter import _blank
from tallow.nn.utils.rnn import PackedSequence

_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


def _reset_uniformly(module: Module) -> None:
    bound = 1 / math.sqrt(module.hidden_size) if module.hidden_size > 0 else 0
    for parameter in module.parameters():
        init.uniform_(parameter, -bound, bound)


def _changed_settings(module: Module, **defaults: Any) -> str:
    values = {name: getattr(module, name, default) for name, default in defaults.items()}
    changed = [f"{name}={value}" for name, value in values.items() if value != defaults[name]]
    return ", ".join([f"{module.input_size}, {module.hidden_size}", *changed])


def _plain_mode(nonlinearity: str, error: type[Exception]) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise error(f"the nonlinearity must be 'tanh' or 'relu', got {nonlinearity!r}")
    return "RNN_" + nonlinearity.upper()


def _state_list(mode: str, hx: Any) -> list[Tensor]:
    """No tensor, the hidden state, or for an LSTM the hidden and the cell state."""
    if hx is None:
        return []
    if mode == "LSTM" and len(hx) != 2:
        raise RuntimeError(f"the state of an LSTM is a pair (h, c), got {len(hx)} items")
    return list(hx) if mode == "LSTM" else [hx]


def _state_value(state: Sequence[Tensor]) -> Any:
    return state[0] if len(state) == 1 else tuple(state)


def _reordered(state: Sequence[Tensor], order: Tensor | None) -> list[Tensor]:
    return [part if order is None else part.index_select(1, order) for part in state]


class RNNBase(Module):
    """Stacked recurrent layers of one kind of cell, each in one direction or both."""

    proj_size = 0

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size, self.num_layers = mode, input_size, hidden_size, num_layers
        self.bias, self.batch_first, self.dropout = bias, batch_first, float(dropout)
        self.bidirectional, self.proj_size = bidirectional, proj_size
        self._check_settings()
        self._all_weights: list[list[str]] = []
        directions = ("", "_reverse") if bidirectional else ("",)
        for layer in range(num_layers):
            shapes = self._shapes(input_size if layer == 0 else (proj_size or hidden_size) * len(directions))
            for suffix in directions:
                self._all_weights.append([f"{role}_l{layer}{suffix}" for role in shapes])
                for name, shape in zip(self._all_weights[-1], shapes.values()):
                    self.register_parameter(name, _blank(shape, device, dtype))
        self.reset_parameters()

    def _check_settings(self) -> None:
        name = type(self).__name__
        for setting, kind in (("bias", bool), ("batch_first", bool), ("input_size", int), ("hidden_size", int)):
            if not isinstance(getattr(self, setting), kind):
                raise TypeError(f"{name}: {setting} must be of type {kind.__name__}, got {getattr(self, setting)!r}")
        for setting in ("input_size", "hidden_size", "num_layers"):
            if getattr(self, setting) <= 0:
                raise ValueError(f"{name}: {setting} must be positive, got {getattr(self, setting)}")
        if self.mode not in _GATES:
            raise ValueError(f"{name}: mode must be one of {list(_GATES)}, got {self.mode!r}")
        if not 0 <= self.proj_size < (self.hidden_size if self.mode == "LSTM" else 1):
            raise ValueError(f"{name}: proj_size is for an LSTM, and must be below hidden_size; got {self.proj_size}")
        if not 0 <= self.dropout <= 1:
            raise ValueError(f"{name}: dropout must be from 0 to 1, got {self.dropout}")
        if self.dropout and self.num_layers == 1:
            warn(f"{name}: dropout acts between layers, so it does nothing with num_layers=1")

    def _shapes(self, inputs: int) -> dict[str, tuple[int, ...]]:
        """The parameters of one direction of one layer."""
        gates = _GATES[self.mode] * self.hidden_size
        shapes: dict[str, tuple[int, ...]] = {"weight_ih": (gates, inputs)}
        shapes["weight_hh"] = (gates, self.proj_size or self.hidden_size)
        if self.bias:
            shapes["bias_ih"] = shapes["bias_hh"] = (gates,)
        if self.proj_size:
            shapes["weight_hr"] = (self.proj_size, self.hidden_size)
        return shapes

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """The parameters of each direction of each layer."""
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    @property
    def _flat_weights_names(self) -> list[str]:
        return [name for names in self._all_weights for name in names]

    @property
    def _flat_weights(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._flat_weights_names]

    @_flat_weights.setter
    def _flat_weights(self, weights: list[Tensor]) -> None:
        """Programs refresh PyTorch's list after they replace a weight. This one is never stale."""
        if [*map(id, weights)] != [*map(id, self._flat_weights)]:
            raise NotImplementedError("_flat_weights cannot differ from the module's attributes; assign to those")

    def _init_flat_weights(self) -> None:
        pass

    def __getstate__(self) -> dict[str, Any]:
        """PyTorch stores these two lists, where Tallow works them out."""
        weights = [weight if weight.is_leaf else weight.detach() for weight in self._flat_weights]
        lists = {"_flat_weights_names": self._flat_weights_names, "_flat_weights": weights}
        return super().__getstate__() | lists

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if not name.startswith("_flat_weight")})

    def reset_parameters(self) -> None:
        """Draws new parameters."""
        _reset_uniformly(self)

    def flatten_parameters(self) -> None:
        """Does nothing: the weights need not be adjacent in memory."""

    def get_expected_hidden_size(self, input: Tensor, batch_sizes: Tensor | None) -> tuple[int, int, int]:
        """The shape of the hidden state for a batch."""
        batch = input.shape[0 if self.batch_first else 1] if batch_sizes is None else int(batch_sizes[0])
        return self.num_layers * (2 if self.bidirectional else 1), batch, self.proj_size or self.hidden_size

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        """Raises unless this is a batch, or a packed one, of the right width."""
        if input.dim() != (3 if batch_sizes is None else 2) or input.shape[-1] != self.input_size:
            raise RuntimeError(f"{type(self).__name__} of {self.input_size} inputs cannot take {tuple(input.shape)}")

    def check_hidden_size(
        self, hx: Tensor, expected_hidden_size: tuple[int, int, int], msg: str = "Expected hidden size {}, got {}"
    ) -> None:
        """Raises unless a state has this shape."""
        if hx.shape != expected_hidden_size:
            raise RuntimeError(msg.format(expected_hidden_size, list(hx.shape)))

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        """Raises unless a batch and its state fit the module."""
        self.check_input(input, batch_sizes)
        layers, batch, width = self.get_expected_hidden_size(input, batch_sizes)
        for part, size in zip(_state_list(self.mode, hidden), (width, self.hidden_size)):
            self.check_hidden_size(part, (layers, batch, size))

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        """A state with its batch in another order."""
        return _state_value(_reordered(_state_list(self.mode, hx), permutation))

    def _run(self, input: Tensor, batch_sizes: list[int] | None, state: list[Tensor]) -> Sequence[Tensor]:
        if input.dtype != self.weight_ih_l0.dtype and not is_autocast_enabled(input.device.type):
            raise ValueError(
                f"{type(self).__name__}: the input is {input.dtype}, the weights {self.weight_ih_l0.dtype}"
            )
        dropout, both = self.dropout if self.training else 0.0, bool(self.bidirectional)
        return _C._recurrent(
            self.mode, input, batch_sizes, state, self._flat_weights, self.bias, self.num_layers, dropout, both
        )

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        state = _state_list(self.mode, hx)
        if isinstance(input, PackedSequence):
            output, *state = self._run(input.data, input.batch_sizes.tolist(), _reordered(state, input.sorted_indices))
            return PackedSequence(output, *input[1:]), _state_value(_reordered(state, input.unsorted_indices))
        _check_rank(self, input, 2, 3)
        if input.dim() == 2:
            output, *state = self._run(input.unsqueeze(1), None, [part.unsqueeze(1) for part in state])
            return output.squeeze(1), _state_value([part.squeeze(1) for part in state])
        output, *state = self._run(input.transpose(0, 1) if self.batch_first else input, None, state)
        return output.transpose(0, 1) if self.batch_first else output, _state_value(state)

    def extra_repr(self) -> str:
        return _changed_settings(
            self, proj_size=0, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )


class RNN(RNNBase):
    """Layers of plain cells, with a tanh or a ReLU.

    Args:
        input_size, hidden_size: the size of a step's input, and H, that of the state.
        num_layers: how many are stacked (1).
        nonlinearity: "tanh", the default, or "relu".
        bias: whether to learn biases (True).
        batch_first: whether the input and output, but not the state, have N before L (False).
        dropout: its probability between layers (0).
        bidirectional: whether to run backwards too (False). D is 2 if so, and 1 if not.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        The input (L, N, input_size), which may be packed, gives the output (L, N, D * H) and the last state.
        The state is (D * num_layers, N, H). The first state is the second argument, or else zeros.

    Example:
        >>> output, h = nn.RNN(10, 20, num_layers=2)(torch.randn(5, 3, 10))
        >>> output.shape, h.shape
        (torch.Size([5, 3, 20]), torch.Size([2, 3, 20]))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(_plain_mode(nonlinearity, ValueError), input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Layers of long short-term memory cells, with a state (h, c).

    Args:
        input_size, hidden_size: the size of a step's input, and H, that of the state.
        num_layers: how many are stacked (1).
        bias: whether to learn biases (True).
        batch_first: whether the input and output, but not the state, have N before L (False).
        dropout: its probability between layers (0).
        bidirectional: whether to run backwards too (False). D is 2 if so, and 1 if not.
        proj_size: if above 0, h and the output are projected to this size in place of H (0).
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        The input (L, N, input_size), which may be packed, gives the output (L, N, D * H) and the last state.
        h and c are (D * num_layers, N, H). The first state is the second argument, or else zeros.

    Example:
        >>> output, (h, c) = nn.LSTM(10, 20, num_layers=2)(torch.randn(5, 3, 10))
        >>> output.shape, h.shape
        (torch.Size([5, 3, 20]), torch.Size([2, 3, 20]))
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)


class GRU(RNNBase):
    """Layers of gated recurrent units.

    Args:
        input_size, hidden_size: the size of a step's input, and H, that of the state.
        num_layers: how many are stacked (1).
        bias: whether to learn biases (True).
        batch_first: whether the input and output, but not the state, have N before L (False).
        dropout: its probability between layers (0).
        bidirectional: whether to run backwards too (False). D is 2 if so, and 1 if not.
        device, dtype: where the parameters are made, and of what type.

    Shapes:
        The input (L, N, input_size), which may be packed, gives the output (L, N, D * H) and the last state.
        The state is (D * num_layers, N, H). The first state is the second argument, or else zeros.

    Example:
        >>> output, h = nn.GRU(10, 20, num_layers=2)(torch.randn(5, 3, 10))
        >>> output.shape, h.shape
        (torch.Size([5, 3, 20]), torch.Size([2, 3, 20]))
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)


class RNNCellBase(Module):
    """The parameters of one step of a recurrent layer."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        gates = num_chunks * hidden_size
        self.weight_ih = _blank((gates, input_size), device, dtype)
        self.weight_hh = _blank((gates, hidden_size), device, dtype)
        self.register_parameter("bias_ih", _blank((gates,), device, dtype) if bias else None)
        self.register_parameter("bias_hh", _blank((gates,), device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws new parameters."""
        _reset_uniformly(self)

    def _step(self, mode: str, input: Tensor, hx: Any) -> Any:
        state, weights = _state_list(mode, hx), (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        for tensor in (input, *state):
            _check_rank(self, tensor, 1, 2)
        if input.dim() == 2:
            return _state_value(_C._recurrent_cell(mode, input, state, *weights))
        batch = _C._recurrent_cell(mode, input.unsqueeze(0), [part.unsqueeze(0) for part in state], *weights)
        return _state_value([part.squeeze(0) for part in batch])

    def extra_repr(self) -> str:
        return _changed_settings(self, bias=True, nonlinearity="tanh")


class RNNCell(RNNCellBase):
    """One step of an `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: _Device = None,
        dtype: _DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Any:
        return self._step(_plain_mode(self.nonlinearity, RuntimeError), input, hx)


class LSTMCell(RNNCellBase):
    """One step of an `LSTM`."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: _Device = None, dtype: _DType = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None) -> Any:
        return self._step("LSTM", input, hx)


class GRUCell(RNNCellBase):
    """One step of a `GRU`."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: _Device = None, dtype: _DType = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Any:
        return self._step("GRU", input, hx)
