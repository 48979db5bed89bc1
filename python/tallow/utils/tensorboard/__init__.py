"""Logs for TensorBoard, written through the tensorboard package."""

try:
    import tensorboard  # noqa: F401
except ModuleNotFoundError as error:
    error.add_note("torch.utils.tensorboard needs it: pip install tensorboard")
    raise

from tallow.utils.tensorboard.writer import FileWriter, SummaryWriter

__all__ = ["FileWriter", "SummaryWriter"]
