"""The examples that take a user's own pictures and text."""

import csv
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import models

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, *arguments, **environment):
    command = [sys.executable, EXAMPLES / name, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_fine_tuning_starts_from_the_cached_weights_and_learns_a_folder(tmp_path):
    rng = np.random.default_rng(0)
    for name, colour in {"red": (150, 0, 0), "blå": (0, 0, 150)}.items():
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for number in range(20):
            pixels = rng.integers(0, 100, (40, 48, 3)) + colour
            Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "pictures" / name / f"{number}.JPG")
    torch.manual_seed(0)
    state = models.resnet18().state_dict()
    state["bn1.num_batches_tracked"] += 1000
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(state, tmp_path / "hub/checkpoints" / models.ResNet18_Weights.DEFAULT.url.rpartition("/")[2])
    options = "--epochs", "10", "--size", "32", "--workers", "0", "--output", tmp_path / "out.pt"
    assert run("fine_tune.py", tmp_path / "pictures", *options, TORCH_HOME=str(tmp_path))[-1].endswith("accuracy 1.000")
    saved = torch.load(tmp_path / "out.pt")
    assert (saved["classes"], saved["model"]["bn1.num_batches_tracked"].item()) == (["blå", "red"], 1020)


def test_the_text_classifier_learns_a_csv_file(tmp_path):
    rng, clues = random.Random(0), {"food": ["soup", "bread", "rice"], "weather": ["rain", "wind", "snow"]}
    with open(tmp_path / "rows.csv", "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["label", "text"])
        for label in [*clues] * 100:
            writer.writerow(
                [label, " ".join([*rng.sample(["more", "no", "today,", "the"], 2), rng.choice(clues[label])])]
            )
    lines = run("classify_text.py", tmp_path / "rows.csv", "Snow again", "Some soup!")
    assert lines[-3:] == ["epoch 5: held-out accuracy 1.000", "weather: Snow again", "food: Some soup!"]
