"""What SummaryWriter logs is what TensorBoard's own reader finds."""

import io
import wave

import numpy as np
import pytest
import torch
from PIL import Image

accumulator = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")


@pytest.fixture
def writer(tmp_path):
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(tmp_path) as writer:
        yield writer


def read(writer, folder=""):
    writer.flush()
    return accumulator.EventAccumulator(f"{writer.log_dir}/{folder}", {"histograms": 0}).Reload()


def test_scalars(writer, device):
    writer.add_scalar("loss/train", torch.tensor([1.5], device=device, requires_grad=True), 1)
    writer.add_scalar("loss/train", 0.25, 2, walltime=5)
    writer.add_scalars("a/b", {"c": 3}, 4)
    points = read(writer).Scalars("loss/train")
    assert ([(point.step, point.value) for point in points], points[1].wall_time) == ([(1, 1.5), (2, 0.25)], 5)
    assert read(writer, "a_b_c").Scalars("a/b")[0].value == 3


def test_histograms(writer):
    writer.add_histogram("four", torch.tensor([1.0, 2, 2, 5]), bins=4)
    writer.add_histogram("usual", np.array([1.0, 2, 2]))
    four, usual = (read(writer).Histograms(tag)[0].histogram_value for tag in ("four", "usual"))
    assert (four.bucket_limit, four.bucket, four.sum_squares) == ([1, 2, 3, 4, 5], [0, 1, 2, 0, 1], 34)
    assert (usual.bucket_limit[:2], sum(usual.bucket)) == (pytest.approx([0.91724639, 1.00897103]), 3)


def test_images_form_a_grid(writer):
    writer.add_images("grid", torch.arange(9, dtype=torch.uint8).view(9, 1, 1, 1).expand(9, 1, 2, 3))
    writer.add_image("one", torch.tensor([[0.0, 2.0]]), dataformats="HW")
    grid, one = (
        np.array(Image.open(io.BytesIO(read(writer).Images(tag)[0].encoded_image_string))) for tag in ("grid", "one")
    )
    assert grid[::2, ::3, 0].tolist() == [list(range(8)), [8] + [0] * 7]
    assert one.tolist() == [[[0] * 3, [255] * 3]]


@pytest.mark.tallow_only
def test_video(writer):
    writer.add_video("clip", torch.rand(1, 3, 3, 4, 5))
    clip = Image.open(io.BytesIO(read(writer).Images("clip")[0].encoded_image_string))
    assert (clip.n_frames, clip.size) == (3, (5, 4))


def test_text_sound_and_curves(writer):
    from tensorboard.util.tensor_util import make_ndarray

    writer.add_text("note", "é")
    writer.add_audio("beep", torch.tensor([[0.0, 1.0]]), sample_rate=8000)
    writer.add_pr_curve("pr", torch.tensor([1, 0, 1]), torch.tensor([0.9, 0.6, 0.2]), num_thresholds=3)
    found = read(writer)
    assert found.Tensors("note/text_summary")[0].tensor_proto.string_val == ["é".encode()]
    with wave.open(io.BytesIO(found.Audio("beep")[0].encoded_audio_string)) as sound:
        assert (sound.getframerate(), sound.readframes(2)) == (8000, b"\0\0\xff\x7f")
    expected = [[2, 1, 0], [1, 1, 0], [0, 0, 1], [0, 1, 2], [2 / 3, 0.5, 0], [1, 0.5, 0]]
    np.testing.assert_allclose(make_ndarray(found.Tensors("pr")[0].tensor_proto), expected, rtol=1e-6)


def test_hyperparameters(writer):
    from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

    writer.add_hparams({"lr": 0.1, "net": "cnn"}, {"accuracy": 0.5}, run_name="trial")
    found = read(writer, "trial")
    start = parse_session_start_info_plugin_data(found.PluginTagToContent("hparams")["_hparams_/session_start_info"])
    assert (start.hparams["lr"].number_value, start.hparams["net"].string_value) == (0.1, "cnn")
    assert found.Scalars("accuracy")[0].value == 0.5


def test_embeddings(writer, tmp_path):
    writer.add_embedding(torch.eye(2), metadata=["a", "b"], label_img=torch.ones(2, 1, 3, 3), global_step=3)
    folder = tmp_path / "00003" / "default"
    assert (folder / "tensors.tsv").read_text() == "1.0\t0.0\n0.0\t1.0\n"
    assert (folder / "metadata.tsv").read_text() == "a\nb\n"
    assert Image.open(folder / "sprite.png").size == (6, 6)
    assert 'tensor_name: "default:00003"' in (tmp_path / "projector_config.pbtxt").read_text()
