"""A module's forward pass, recorded for a range of sizes that is stated and checked."""

from tallow.export.dynamic_shapes import Dim, dims
from tallow.export.exported_program import ExportedProgram, export

__all__ = ["Dim", "ExportedProgram", "dims", "export"]
