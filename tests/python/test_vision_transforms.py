"""Transforms, against NumPy, Pillow and the standard library."""

import colorsys
import copy
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms, tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms import functional as F

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
ZEROS = [(2, 2), (1, 1), (0, 0)]
EXACT = {
    "hflip": (F.hflip, PIXELS[:, ::-1]),
    "vflip": (F.vflip, PIXELS[::-1]),
    "crop": (lambda x: F.crop(x, -2, 5, 4, 4), np.pad(PIXELS, ZEROS)[:4, 6:]),
    "center": (transforms.CenterCrop((2, 4)), PIXELS[2:4, 2:6]),
    "center, too large": (transforms.CenterCrop(10), np.pad(PIXELS, ZEROS)),
    "fill": (transforms.Pad((1, 2), 7), np.pad(PIXELS, ZEROS, constant_values=7)),
    **{
        mode: (transforms.Pad((1, 2), 0, mode), np.pad(PIXELS, ZEROS, mode))
        for mode in ("edge", "reflect", "symmetric")
    },
    "resize": (transforms.Resize(12, InterpolationMode.NEAREST), PIXELS.repeat(2, 0).repeat(2, 1)),
    "rotate": (lambda x: F.rotate(x, 90, expand=True), np.rot90(PIXELS)),
    "shift": (lambda x: F.affine(x, 0, [1, 2], 1, 0), np.pad(PIXELS, ZEROS)[:6, :8]),
    "invert": (F.invert, 255 - PIXELS),
    "posterize": (lambda x: F.posterize(x, 2), PIXELS // 64 * 64),
    "solarize": (lambda x: F.solarize(x, 100), np.where(PIXELS >= 100, 255 - PIXELS, PIXELS)),
    "brightness": (lambda x: F.adjust_brightness(x, 0.5), PIXELS // 2),
}


def levels(device="cpu", pixels=PIXELS):
    return torch.from_numpy(pixels).permute(2, 0, 1).to(device)


@pytest.mark.parametrize("name", EXACT)
def test_pillow_images_and_tensors_give_numpys_pixels(name, device):
    transform, expected = EXACT[name]
    assert np.array_equal(transform(Image.fromarray(PIXELS)), expected)
    assert np.array_equal(transform(levels(device)).permute(1, 2, 0).cpu().numpy(), expected)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("resize", [[11, 25]]), ("equalize", []), ("autocontrast", []), ("adjust_contrast", [1.5]),
     ("adjust_saturation", [0.3]), ("adjust_sharpness", [0.5]), ("adjust_gamma", [2.0]), ("rgb_to_grayscale", [3])],
)  # fmt: skip
def test_a_batch_of_tensors_is_close_to_pillows_own_arithmetic(name, arguments, device):
    pixels = np.random.default_rng(1).integers(30, 200, (30, 40, 3), np.uint8)
    expected = F.pil_to_tensor(getattr(F, name)(Image.fromarray(pixels), *arguments))
    batch = torch.stack([levels(device, pixels) // 2, levels(device, pixels)])
    assert (getattr(F, name)(batch, *arguments)[1].cpu().int() - expected).abs().max() <= 2


def test_hue_turns_as_colorsys_turns_it(device):
    turned = F.adjust_hue(levels(device) / 255, -0.3).flatten(1).T.tolist()
    for rgb, result in zip(PIXELS.reshape(-1, 3) / 255, turned):
        hue, saturation, value = colorsys.rgb_to_hsv(*rgb)
        assert result == pytest.approx(colorsys.hsv_to_rgb((hue - 0.3) % 1, saturation, value), abs=1e-5)


def test_a_blurred_point_is_a_gaussian(device):
    point = torch.zeros(1, 7, 7, device=device)
    point[0, 3, 3] = 1
    bell = np.exp(-np.square(np.arange(-1, 2)) / 2)
    assert np.allclose(
        F.gaussian_blur(point, 3, 1.0)[0, 2:5, 2:5].cpu().numpy(), np.outer(bell, bell) / bell.sum() ** 2, atol=1e-3
    )


@pytest.mark.tallow_only
def test_v2_resizes_bytes_as_pillow_does():
    expected = np.asarray(Image.fromarray(PIXELS).resize((12, 9), Image.Resampling.BICUBIC))
    assert np.array_equal(v2.Resize(9, InterpolationMode.BICUBIC)(levels()[None])[0].permute(1, 2, 0).numpy(), expected)


def test_bytes_survive_floats_and_pillow():
    assert np.array_equal(transforms.ToPILImage()(F.convert_image_dtype(F.to_tensor(PIXELS), torch.uint8)), PIXELS)
    assert F.pil_to_tensor(F.pad(Image.new("1", (3, 1), 1), [1, 0], 0, "edge")).int().tolist() == [[[1] * 5]]


def test_seeded_draws_are_torchvisions():
    torch.manual_seed(0)
    image = torch.zeros(3, 100, 150)
    assert transforms.RandomResizedCrop.get_params(image, (0.08, 1), (0.75, 4 / 3)) == (11, 24, 83, 97)
    assert transforms.RandomCrop.get_params(image, (10, 20)) == (64, 76, 10, 20)


def test_v2_moves_a_mask_with_its_image_and_leaves_the_labels(device):
    torch.manual_seed(0)
    mask = tv_tensors.Mask(levels(device)[0] // 64)
    moves = [v2.RandomCrop(5, 1), v2.RandomRotation(60), v2.RandomHorizontalFlip(), v2.RandomVerticalFlip()]
    pipeline = pickle.loads(
        pickle.dumps(v2.Compose([v2.ToImage(), *moves, v2.ToDtype(torch.float32, scale=True), v2.RandomInvert(1)]))
    )
    for _ in range(5):
        image, target = pipeline(levels(device), {"mask": copy.deepcopy(mask), "label": torch.tensor(3)})
        assert torch.equal(((1 - image[0]) * 255).round().byte() // 64, target["mask"])
        assert (type(image), type(target["mask"]), target["label"].item()) == (tv_tensors.Image, tv_tensors.Mask, 3)
    assert torch.equal(v2.functional.resize(mask, [3, 4]), mask[::2, ::2])
    assert type(image + 1) is torch.Tensor
    assert torch.utils.data.default_collate([image, image]).shape == (2, 3, 5, 5)


@pytest.mark.parametrize("mix", [v2.MixUp, v2.CutMix])
def test_mixed_labels_tell_each_images_share(mix, device):
    torch.manual_seed(1)
    labels = torch.tensor([0, 1], device=device)
    images, soft = mix(num_classes=2)(labels.float().view(2, 1, 1, 1).repeat(1, 3, 9, 9), labels)
    assert 0 < soft[0, 1] < 1
    assert images.mean((1, 2, 3)).tolist() == pytest.approx(soft[:, 1].tolist(), abs=1e-5)


@pytest.mark.parametrize("name", ["AutoAugment", "RandAugment", "TrivialAugmentWide", "AugMix"])
def test_augmentations_vary_an_image_and_keep_its_form(name, device):
    torch.manual_seed(0)
    results = torch.stack([getattr(transforms, name)()(levels(device)) for _ in range(12)])
    assert (results.shape[1:], results.dtype) == ((3, 6, 8), torch.uint8)
    assert len({str(result.tolist()) for result in results}) > 5


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: transforms.RandomCrop(9)(levels()), r"\(9, 9\) does not fit into an image of \(6, 8\)"),
        (lambda: transforms.Resize(4)(PIXELS), "ToPILImage converts arrays"),
        (lambda: transforms.Normalize([0], [1])(levels()), "apply ToTensor first"),
        (lambda: transforms.ColorJitter(hue=0.7), "hue"),
        (lambda: F.pad(levels(), 1, 0, "wrap"), "padding_mode"),
        (lambda: F.gaussian_blur(levels(), 4), "odd"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
