"""timm, diffusers and kornia."""

import pytest
import torch


@pytest.mark.parametrize("name", ["resnet10t", "convnext_atto", "test_vit"])
def test_a_timm_model_takes_a_step(agree, name):
    import timm.optim

    model = timm.create_model(name, num_classes=3, **({"img_size": 32} if "vit" in name else {}))
    optimizer, images = timm.optim.create_optimizer_v2(model, "lamb", lr=0.001), torch.rand(4, 3, 32, 32)
    loss = torch.nn.functional.cross_entropy(model(images), torch.tensor([0, 1, 2, 0]))
    loss.backward()
    optimizer.step()
    agree(loss, model(images).square().sum())


def test_a_diffusion_pipeline_samples(agree):
    import diffusers

    blocks = {"down_block_types": ["DownBlock2D", "AttnDownBlock2D"], "up_block_types": ["AttnUpBlock2D", "UpBlock2D"]}
    unet = diffusers.UNet2DModel(8, block_out_channels=[8, 16], layers_per_block=1, norm_num_groups=4, **blocks)
    diffusers.DDIMPipeline(unet, diffusers.DDIMScheduler()).save_pretrained("pipeline")
    pipeline = diffusers.DDIMPipeline.from_pretrained("pipeline")
    agree(pipeline(generator=torch.manual_seed(1), num_inference_steps=3, output_type="np").images.mean((0, 1, 2)))


def test_kornia_warps_with_gradients(agree):
    import kornia

    image, corners = torch.rand(1, 3, 16, 16), torch.tensor([[[0.0, 0], [15, 0], [15, 15], [0, 15]]])
    moved = (corners + torch.rand(1, 4, 2)).requires_grad_()
    warped = kornia.geometry.warp_perspective(
        image, kornia.geometry.get_perspective_transform(corners, moved), (16, 16)
    )
    loss = kornia.losses.ssim_loss(kornia.filters.gaussian_blur2d(warped, 3, (1.0, 1.0)), image, 5)
    agree(loss, torch.autograd.grad(loss, moved)[0].norm())
