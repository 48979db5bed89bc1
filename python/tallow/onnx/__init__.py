"""Exporting models to ONNX. It needs the `onnx` package."""

from tallow.onnx import errors as errors
from tallow.onnx._export import OperatorExportTypes, TrainingMode, export, is_in_onnx_export
from tallow.onnx._program import ONNXProgram
from tallow.onnx.errors import OnnxExporterError

__all__ = ["ONNXProgram", "OnnxExporterError", "OperatorExportTypes", "TrainingMode", "export", "is_in_onnx_export"]
