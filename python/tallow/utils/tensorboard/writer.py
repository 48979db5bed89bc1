"""Writers of event files."""

from __future__ import annotations

import math
import os
import socket
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from tallow.utils.tensorboard import summary

_Step = int | None
_Time = float | None


class FileWriter:
    """Appends events to a new file in a folder, from a thread of its own."""

    def __init__(self, log_dir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str = "") -> None:
        self.event_writer = EventFileWriter(os.fspath(log_dir), max_queue, flush_secs, filename_suffix)

    def get_logdir(self) -> str:
        """Returns the folder."""
        return str(self.event_writer.get_logdir())

    def add_event(self, event: Any, step: _Step = None, walltime: _Time = None) -> None:
        """Stamps an event with its step and time, and queues it."""
        event.wall_time, event.step = time.time() if walltime is None else walltime, 0 if step is None else int(step)
        self.event_writer.add_event(event)

    def add_summary(self, summary: Any, global_step: _Step = None, walltime: _Time = None) -> None:
        """Queues a summary."""
        self.add_event(Event(summary=summary), global_step, walltime)

    def flush(self) -> None:
        """Writes what is queued."""
        self.event_writer.flush()

    def close(self) -> None:
        """Writes what is queued, and closes the file."""
        self.event_writer.close()


class SummaryWriter:
    """Logs a run under `log_dir`, by default runs/TIME_HOST. Each `add_` method takes a tag, a value and a step."""

    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: _Step = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        self.log_dir = log_dir or os.path.join(
            "runs", f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        )
        self._options = (max_queue, flush_secs, filename_suffix)
        self.all_writers: dict[str, FileWriter] = {}  # by sub-folder
        main = self._get_file_writer()
        if purge_step is not None:  # TensorBoard drops what earlier files hold from this step on
            main.add_event(Event(session_log=SessionLog(status=SessionLog.START)), purge_step)

    def _get_file_writer(self, folder: str = "") -> FileWriter:
        if folder not in self.all_writers:
            self.all_writers[folder] = FileWriter(os.path.join(self.log_dir, folder), *self._options)
        return self.all_writers[folder]

    file_writer = property(_get_file_writer)

    def get_logdir(self) -> Any:
        """Returns the run's folder."""
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: _Step = None,
        walltime: _Time = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Logs a number."""
        self.file_writer.add_summary(
            summary.scalar(tag, scalar_value, new_style, double_precision), global_step, walltime
        )

    def add_scalars(
        self, main_tag: str, tag_scalar_dict: Mapping[str, Any], global_step: _Step = None, walltime: _Time = None
    ) -> None:
        """Logs several numbers for one chart, each as a run of its own."""
        for tag, value in tag_scalar_dict.items():
            writer = self._get_file_writer(f"{main_tag.replace('/', '_')}_{tag}")
            writer.add_summary(summary.scalar(main_tag, value), global_step, walltime)

    def add_tensor(self, tag: str, tensor: Any, global_step: _Step = None, walltime: _Time = None) -> None:
        """Logs a whole tensor."""
        self.file_writer.add_summary(summary.tensor_proto(tag, tensor), global_step, walltime)

    def add_text(self, tag: str, text_string: str, global_step: _Step = None, walltime: _Time = None) -> None:
        """Logs Markdown."""
        self.file_writer.add_summary(summary.text(tag, text_string), global_step, walltime)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: _Step = None,
        bins: Any = "tensorflow",
        walltime: _Time = None,
        max_bins: int | None = None,
    ) -> None:
        """Logs the distribution of values."""
        self.file_writer.add_summary(summary.histogram(tag, values, bins, max_bins), global_step, walltime)

    def add_image(
        self, tag: str, img_tensor: Any, global_step: _Step = None, walltime: _Time = None, dataformats: str = "CHW"
    ) -> None:
        """Logs an image of bytes, or of floats between 0 and 1."""
        self.file_writer.add_summary(summary.image(tag, img_tensor, dataformats), global_step, walltime)

    def add_images(
        self, tag: str, img_tensor: Any, global_step: _Step = None, walltime: _Time = None, dataformats: str = "NCHW"
    ) -> None:
        """Logs a batch of images as a grid."""
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_figure(
        self, tag: str, figure: Any, global_step: _Step = None, close: bool = True, walltime: _Time = None
    ) -> None:
        """Logs a Matplotlib figure, or a list of them."""
        from matplotlib import pyplot
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        pictures = []
        for one in figure if isinstance(figure, list) else [figure]:
            canvas = FigureCanvasAgg(one)
            canvas.draw()
            pictures.append(np.array(canvas.buffer_rgba())[..., :3])
            if close:
                pyplot.close(one)
        self.add_images(tag, np.stack(pictures), global_step, walltime, "NHWC")

    def add_video(
        self, tag: str, vid_tensor: Any, global_step: _Step = None, fps: float = 4, walltime: _Time = None
    ) -> None:
        """Logs clips of shape (N, T, C, H, W)."""
        self.file_writer.add_summary(summary.video(tag, vid_tensor, fps), global_step, walltime)

    def add_audio(
        self, tag: str, snd_tensor: Any, global_step: _Step = None, sample_rate: int = 44100, walltime: _Time = None
    ) -> None:
        """Logs one channel of sound."""
        self.file_writer.add_summary(summary.audio(tag, snd_tensor, sample_rate), global_step, walltime)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: _Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: _Time = None,
    ) -> None:
        """Logs precision against recall, from true labels and predicted probabilities."""
        curve = summary.pr_curve(tag, labels, predictions, num_thresholds, weights)
        self.file_writer.add_summary(curve, global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: Mapping[str, Any],
        metric_dict: Mapping[str, Any],
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: _Step = None,
    ) -> None:
        """Logs one trial's settings and results, as a run of its own."""
        trial = summary.hparams(hparam_dict, metric_dict, hparam_domain_discrete)
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for part in (*trial, *(summary.scalar(name, value) for name, value in metric_dict.items())):
                run.file_writer.add_summary(part, global_step)

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: _Step = None,
        tag: str = "default",
        metadata_header: Any = None,
    ) -> None:
        """Logs points (N, D) for the projector, each with an optional label and square picture."""
        from tensorboard.plugins.projector import ProjectorConfig

        points, step = summary._array(mat), f"{global_step or 0:05}"
        if points.ndim != 2 or any(part is not None and len(part) != len(points) for part in (metadata, label_img)):
            raise ValueError(f"{tag}: points of shape {points.shape} must be a matrix, with a label for each row")
        root, folder = Path(self.log_dir), Path(step, tag.replace("/", "%2f"))
        (root / folder).mkdir(parents=True, exist_ok=True)
        config = ProjectorConfig()
        entry = config.embeddings.add(tensor_name=f"{tag}:{step}", tensor_path=str(folder / "tensors.tsv"))
        _write_table(root / entry.tensor_path, points.tolist())
        if metadata is not None:
            entry.metadata_path = str(folder / "metadata.tsv")
            rows = [metadata_header, *metadata] if metadata_header else [[label] for label in metadata]
            _write_table(root / entry.metadata_path, rows)
        if label_img is not None:
            entry.sprite.image_path = str(folder / "sprite.png")
            entry.sprite.single_image_dim.extend([label_img.shape[3], label_img.shape[2]])
            _write_sprite(root / entry.sprite.image_path, label_img)
        with open(root / "projector_config.pbtxt", "a") as file:
            file.write(str(config))

    def add_graph(
        self, model: Any, input_to_model: Any = None, verbose: bool = False, use_strict_trace: bool = True
    ) -> NoReturn:
        """Raises, since drawing a model needs tracing."""
        raise NotImplementedError("SummaryWriter.add_graph needs tracing, which is not built")

    def flush(self) -> None:
        """Writes what is queued."""
        for writer in self.all_writers.values():
            writer.flush()

    def close(self) -> None:
        """Writes what is queued and closes the files. Logging again opens new ones."""
        while self.all_writers:
            self.all_writers.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _write_table(path: Path, rows: Any) -> None:
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


def _write_sprite(path: Path, images: Any) -> None:
    """The projector wants a square grid."""
    from PIL import Image

    side = math.ceil(math.sqrt(len(images)))
    grid = Image.fromarray(summary._picture("label_img", images, "NCHW", side))
    grid.crop((0, 0, side * images.shape[3], side * images.shape[2])).save(path)
