"""An exported model, to be saved or run."""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import TYPE_CHECKING, Any, BinaryIO

from tallow import _core, _files
from tallow._C import Tensor
from tallow.utils import _pytree

if TYPE_CHECKING:
    import onnx

_MESSAGE_LIMIT = 2**31 - 2**24  # protobuf's, less room for the nodes
_SMALLEST_EXTERNAL, _ALIGNMENT = 1024, 4096


def _bytes_of(tensor: Tensor) -> Any:
    return tensor.detach().cpu().clone(memory_format=_core.contiguous_format).reshape(-1).view(_core.uint8).numpy()


class ONNXProgram:
    """A graph and its constants. Calling it runs ONNX Runtime, and gives a list of tensors."""

    def __init__(
        self, graph: onnx.ModelProto, constants: dict[str, Tensor], weights: set[str], arguments: list[str]
    ) -> None:
        self._graph, self._constants, self._weights = graph, constants, weights
        self._arguments = arguments  # their names, in the order of the graph's inputs
        self._session: Any = None

    def _assembled(
        self, has_weights: bool, as_inputs: bool, data: BinaryIO | None = None, location: str = ""
    ) -> onnx.ModelProto:
        """The whole model. Large constants go to `data`, if that is given."""
        import onnx

        from tallow.onnx._builder import described, element_type

        model = onnx.ModelProto()
        model.CopyFrom(self._graph)
        for name, tensor in self._constants.items():
            if name in self._weights and (as_inputs or not has_weights):
                model.graph.input.append(described(name, tensor.dtype, tensor.shape))
            if name in self._weights and not has_weights:
                continue
            entry = model.graph.initializer.add(name=name, dims=tensor.shape, data_type=element_type(tensor.dtype))
            if data is None or tensor.nbytes < _SMALLEST_EXTERNAL:
                entry.raw_data = _bytes_of(tensor).tobytes()
                continue
            data.write(bytes(-data.tell() % _ALIGNMENT))
            entry.data_location = onnx.TensorProto.EXTERNAL
            for key, value in {"location": location, "offset": data.tell(), "length": tensor.nbytes}.items():
                entry.external_data.add(key=key, value=str(value))
            data.write(_bytes_of(tensor))
        return model

    @property
    def model_proto(self) -> onnx.ModelProto:
        """The model as one message, which can be serialised only if it is under 2 GB."""
        return self._assembled(True, False)

    def save(
        self,
        destination: Any,
        *,
        include_initializers: bool = True,
        keep_initializers_as_inputs: bool = False,
        external_data: bool | None = None,
    ) -> None:
        """Writes the model, whole or not at all. With `external_data`, or over 2 GB, the weights go to NAME.data."""
        sizes = [t.nbytes for name, t in self._constants.items() if include_initializers or name not in self._weights]
        is_large, how = sum(sizes) > _MESSAGE_LIMIT, (include_initializers, keep_initializers_as_inputs)
        if not isinstance(destination, str | os.PathLike):
            if is_large:
                raise ValueError("a model of over 2 GB needs a second file for its weights, so it must be given a path")
            destination.write(self._assembled(*how).SerializeToString())
            return
        with contextlib.ExitStack() as files:
            file, data, path = (
                files.enter_context(_files.atomic_write(destination)),
                None,
                f"{os.fspath(destination)}.data",
            )
            if is_large or (external_data and max(sizes, default=0) >= _SMALLEST_EXTERNAL):
                data = files.enter_context(_files.atomic_write(path))
            file.write(self._assembled(*how, data, os.path.basename(path)).SerializeToString())
            file.flush()

    def optimize(self) -> None:
        """Does nothing: constants are folded, and unused nodes dropped, as the model is exported."""

    def initialize_inference_session(self) -> None:
        """Loads the model into ONNX Runtime, for the CPU."""
        import onnxruntime

        with tempfile.TemporaryDirectory() as folder:
            self.save(path := os.path.join(folder, "model.onnx"))
            self._session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    def release(self) -> None:
        """Frees the session."""
        self._session = None

    def __call__(self, *args: Any, **kwargs: Any) -> list[Tensor]:
        if self._session is None:
            self.initialize_inference_session()
        ordered = [*args, *(kwargs[name] for name in self._arguments[len(args) :])]
        tensors = [leaf for leaf in _pytree.tree_leaves(ordered) if isinstance(leaf, Tensor)]
        inputs = zip(self._graph.graph.input, tensors, strict=True)
        results = self._session.run(None, {each.name: tensor.numpy(force=True) for each, tensor in inputs})
        return [_core.as_tensor(result, device="cpu") for result in results]
