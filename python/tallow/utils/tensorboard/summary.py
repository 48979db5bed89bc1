"""Builds the protocol buffers that TensorBoard shows. Each function returns a `Summary`."""

from __future__ import annotations

import io
import math
import wave
from collections.abc import Mapping
from typing import Any

import numpy as np
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary, SummaryMetadata
from tensorboard.util.tensor_util import make_tensor_proto

from tallow import _core

_GRID_COLUMNS = 8


def _array(value: Any) -> Any:
    if not isinstance(value, _core.Tensor):
        return np.asarray(value)
    value = value.detach().cpu()
    return (value.float() if value.dtype == _core.bfloat16 else value).numpy()


def _summary(tag: str, plugin: str | None = None, content: bytes = b"", **value: Any) -> Any:
    if plugin is not None:
        value["metadata"] = SummaryMetadata(plugin_data=SummaryMetadata.PluginData(plugin_name=plugin, content=content))
    return Summary(value=[Summary.Value(tag=tag, **value)])


def scalar(name: str, tensor: Any, new_style: bool = False, double_precision: bool = False) -> Any:
    """One number."""
    values = _array(tensor)
    if values.size != 1:
        raise ValueError(f"{name}: a scalar has one element, but this has shape {values.shape}")
    if not new_style:
        return _summary(name, simple_value=float(values.item()))
    return _summary(
        name, "scalars", tensor=make_tensor_proto(float(values.item()), "float64" if double_precision else "float32")
    )


def tensor_proto(tag: str, tensor: Any) -> Any:
    """A whole tensor."""
    return _summary(tag, "tensor", tensor=make_tensor_proto(_array(tensor)))


def text(tag: str, text: str) -> Any:
    """Markdown."""
    return _summary(f"{tag}/text_summary", "text", tensor=make_tensor_proto([text.encode()]))


def histogram_raw(
    name: str,
    min: float,
    max: float,
    num: float,
    sum: float,
    sum_squares: float,
    bucket_limits: Any,
    bucket_counts: Any,
) -> Any:
    """A histogram from its statistics, with the upper limit and the count of each bucket."""
    if len(bucket_limits) != len(bucket_counts):
        raise ValueError(f"{name}: {len(bucket_limits)} limits do not match {len(bucket_counts)} counts")
    statistics = {"min": min, "max": max, "num": num, "sum": sum, "sum_squares": sum_squares}
    return _summary(name, histo=HistogramProto(**statistics, bucket_limit=bucket_limits, bucket=bucket_counts))


def histogram(name: str, values: Any, bins: Any, max_bins: int | None = None) -> Any:
    """The distribution of values, over NumPy's `bins` or, for "tensorflow", buckets that widen by a tenth each."""
    flat = _array(values).astype(np.float64).ravel()
    if isinstance(bins, str) and bins == "tensorflow":
        positive = 1e-12 * 1.1 ** np.arange(math.ceil(math.log(1e32, 1.1)))
        bins = np.concatenate([-positive[::-1], [0], positive])
    counts, edges = np.histogram(flat, bins)
    if not counts.any():
        raise ValueError(f"{name}: the histogram is empty, since there are no finite values in its range")
    if max_bins is not None and len(counts) > max_bins:
        starts = np.arange(0, len(counts), len(counts) // max_bins)
        counts, edges = np.add.reduceat(counts, starts), np.append(edges[starts], edges[-1])
    used = counts.nonzero()[0]
    first, stop = used[0], used[-1] + 1
    limits, kept = edges[first : stop + 1].tolist(), [0, *counts[first:stop].tolist()]  # the 0 gives the left edge
    return histogram_raw(name, flat.min(), flat.max(), flat.size, flat.sum(), flat @ flat, limits, kept)


def _picture(tag: str, tensor: Any, dataformats: str, columns: int = _GRID_COLUMNS) -> Any:
    """Returns (H, W, C) bytes with three or four channels. A batch is laid out in rows."""
    pixels, axes = _array(tensor), dataformats.upper()
    if len(axes) != pixels.ndim or len(set(axes)) != len(axes) or not set("HW") <= set(axes) <= set("NHWC"):
        raise ValueError(f"{tag}: dataformats={dataformats!r} does not describe images of shape {pixels.shape}")
    for absent in sorted(set("NC") - set(axes)):
        pixels, axes = pixels[None], absent + axes
    pixels = pixels.transpose([axes.index(axis) for axis in "NHWC"])
    if pixels.dtype != np.uint8:
        pixels = (pixels.astype(np.float32) * 255).clip(0, 255).astype(np.uint8)
    if pixels.shape[3] == 1:
        pixels = pixels.repeat(3, axis=3)
    count, height, width, channels = pixels.shape
    columns = min(count, columns)
    pixels = np.pad(pixels, [(0, -count % columns), (0, 0), (0, 0), (0, 0)])
    return pixels.reshape(-1, columns, height, width, channels).swapaxes(1, 2).reshape(-1, columns * width, channels)


def _encoded(tag: str, frames: Any, kind: str, **options: Any) -> Any:
    from PIL import Image

    first, *rest = (Image.fromarray(frame) for frame in frames)
    file = io.BytesIO()
    first.save(file, kind, append_images=rest, **options)
    height, width, channels = frames[0].shape
    picture = Summary.Image(height=height, width=width, colorspace=channels, encoded_image_string=file.getvalue())
    return _summary(tag, image=picture)


def image(tag: str, tensor: Any, dataformats: str = "NCHW") -> Any:
    """An image or a grid of them, from bytes or from floats between 0 and 1."""
    return _encoded(tag, [_picture(tag, tensor, dataformats)], "PNG")


def video(tag: str, tensor: Any, fps: float = 4) -> Any:
    """A grid of clips (N, T, C, H, W), as an animated GIF."""
    clips = _array(tensor)
    frames = [_picture(tag, batch, "NCHW", math.ceil(math.sqrt(len(clips)))) for batch in clips.swapaxes(0, 1)]
    return _encoded(tag, frames, "GIF", save_all=True, duration=1000 / fps, loop=0)


def audio(tag: str, tensor: Any, sample_rate: int = 44100) -> Any:
    """One channel of sound, with samples between -1 and 1."""
    samples = np.atleast_1d(_array(tensor).squeeze())
    if samples.ndim != 1:
        raise ValueError(f"{tag}: audio has one channel, but this has shape {samples.shape}")
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, sample_rate, len(samples), "NONE", ""))
        sound.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
    facts = {"sample_rate": sample_rate, "num_channels": 1, "length_frames": len(samples), "content_type": "audio/wav"}
    return _summary(tag, audio=Summary.Audio(encoded_audio_string=file.getvalue(), **facts))


def pr_curve(tag: str, labels: Any, predictions: Any, num_thresholds: int = 127, weights: Any = None) -> Any:
    """Precision against recall, at thresholds spaced evenly from 0 to 1."""
    from tensorboard.plugins.pr_curve.plugin_data_pb2 import PrCurvePluginData

    truth, weight = _array(labels).astype(np.float64).ravel(), _array(1.0 if weights is None else weights).ravel()
    bucket = np.floor(_array(predictions).ravel() * (num_thresholds - 1))
    passed = bucket >= np.arange(num_thresholds)[:, None]
    true_positive, false_positive = passed @ (truth * weight), passed @ ((1 - truth) * weight)
    precision = true_positive / np.maximum(true_positive + false_positive, 1e-7)
    recall = true_positive / max(true_positive[0], 1e-7)
    negatives = false_positive[0] - false_positive, true_positive[0] - true_positive
    table = np.stack([true_positive, false_positive, *negatives, precision, recall]).astype(np.float32)
    content = PrCurvePluginData(num_thresholds=num_thresholds).SerializeToString()
    return _summary(tag, "pr_curves", content, tensor=make_tensor_proto(table))


def hparams(
    hparam_dict: Mapping[str, Any], metric_dict: Mapping[str, Any], hparam_domain_discrete: Any = None
) -> tuple[Any, Any, Any]:
    """The three summaries of a trial: what it varies and measures, its settings, and that it has ended."""
    from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2, summary_v2

    settings = {name: _array(value).item() for name, value in hparam_dict.items() if value is not None}
    for name, value in settings.items():
        if not isinstance(value, int | float | str):
            raise ValueError(f"the hyperparameter {name} is a {type(value).__name__}, not a number or a string")
    domains = {name: summary_v2.Discrete(values) for name, values in (hparam_domain_discrete or {}).items()}
    varied = [summary_v2.HParam(name, domains.get(name)) for name in settings]
    experiment = summary_v2.hparams_config_pb(varied, [summary_v2.Metric(name) for name in metric_dict])
    end = plugin_data_pb2.HParamsPluginData(session_end_info={"status": api_pb2.STATUS_SUCCESS})
    ended = _summary(metadata.SESSION_END_INFO_TAG, metadata=metadata.create_summary_metadata(end))
    return experiment, summary_v2.hparams_pb(settings), ended
