"""The corners of PyTorch's interface that libraries, more than programs, lean on."""

import gc
import subprocess
import typing

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, dataloader


def wave(*shape, device="cpu"):
    return torch.arange(np.prod(shape), dtype=torch.float32, device=device).square().sin().view(shape)


@pytest.mark.parametrize(("shape", "adjust", "scale"), [((6, 3), None, 2**0.5), ((3, 9), "match_rms_adamw", 0.6)])
def test_muon_maps_the_singular_values_of_its_momentum(device, shape, adjust, scale):
    weight = nn.Parameter(torch.ones(shape, device=device))
    optimizer = torch.optim.Muon([weight], lr=0.5, momentum=0.5, ns_steps=2, adjust_lr_fn=adjust)
    expected, average = np.ones(shape), 0
    for grad in (wave(*shape), wave(*shape).flip(0)):
        weight.grad = grad.to(device)
        optimizer.step()
        average = (average + grad.numpy()) / 2
        left, values, right = np.linalg.svd(grad.numpy() + average, full_matrices=False)
        values /= np.linalg.norm(values)
        for _ in range(2):
            values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
        expected = expected * 0.95 - 0.5 * scale * (left * values) @ right
    np.testing.assert_allclose(weight.tolist(), expected, atol=0.04)
    with pytest.raises(ValueError, match="2D"):
        torch.optim.Muon([nn.Parameter(torch.ones(2))])


def test_the_optimizers_steps_are_functions_too():
    from torch.optim.adamw import adamw
    from torch.optim.sgd import sgd

    weight, momenta, grad = torch.ones(1), [None], torch.full((1,), 2.0)
    for _ in range(2):
        sgd(
            [weight], [grad], momenta, weight_decay=0, momentum=0.5, lr=1, dampening=0.5, nesterov=False, maximize=False
        )
    assert (weight.item(), momenta[0].item()) == (-3, 2)
    state = [torch.zeros(1)], [torch.zeros(1)], [], [torch.tensor(0.0)]
    options = {"amsgrad": False, "beta1": 0.9, "beta2": 0.9, "lr": 0.5, "weight_decay": 1, "eps": 0, "maximize": False}
    adamw([weight], [grad], *state, **options)
    assert (weight.item(), state[3][0].item()) == (pytest.approx(-2), 1)


def test_a_loaders_iterator_can_be_subclassed_and_stopped():
    class Doubling(dataloader._SingleProcessDataLoaderIter):
        def _next_data(self):
            return super()._next_data() * 2

    class Loader(DataLoader):
        def _get_iterator(self):
            return Doubling(self)

    assert [batch.item() for batch in Loader(range(3))] == [0, 2, 4]
    batches = iter(DataLoader(range(9), num_workers=1))
    assert isinstance(batches, dataloader._MultiProcessingDataLoaderIter)
    assert (next(batches).item(), batches._num_yielded) == (0, 1)
    batches._shutdown_workers()
    assert [worker.is_alive() for worker in batches._workers] == [False]


def test_the_activations_that_pytorch_writes_in_python_take_attributes(monkeypatch):
    functions = [getattr(nn.functional, name) for name in ("relu", "relu6", "leaky_relu", "sigmoid", "tanh")]
    for function in functions:
        monkeypatch.setattr(function, "mark", 1, raising=False)
    assert [function(torch.tensor(-100.0)).item() for function in functions] == pytest.approx([0, 0, -1, 0, -1])


def test_a_model_may_have_private_methods_of_any_name():
    helpers = dict.fromkeys(["_register", "_cast", "_forget", "_check_name", "_saved_tensors", "_key"])
    model = type("Model", (nn.Sequential,), helpers)(nn.Linear(1, 1)).double()
    assert model.state_dict()["0.weight"].dtype == model[0].bias.dtype == torch.float64


def test_a_stream_orders_work_on_any_device(device):
    stream = torch.Stream(device)
    with stream:
        total = torch.ones(3, device=device).sum()
    stream.synchronize()
    assert total.item() == 3 and stream.query() and torch.Event(device).query()
    assert isinstance(stream, torch.Stream) and stream.device.type == device


@pytest.mark.tallow_only
def test_a_batch_can_be_split_run_on_twins_and_joined(device):
    model, x = nn.Sequential(nn.Linear(2, 1)).to(device), wave(3, 2, device=device)
    shares = nn.parallel.scatter((x,), [device] * 2)
    outputs = nn.parallel.parallel_apply(nn.parallel.replicate(model, [device] * 2), shares)
    joined = nn.parallel.gather(outputs, device)
    joined.sum().backward()
    torch.testing.assert_close((joined, model[0].weight.grad), (model(x), x.sum(0, keepdim=True)))
    assert [len(output) for output in outputs] == [2, 1]


def test_layers_offer_the_steps_of_their_forward():
    lstm, x = nn.LSTM(2, 4, proj_size=3, bidirectional=True), torch.ones(5, 2, 2)
    state = wave(2, 2, 3), wave(2, 2, 4)
    lstm.check_forward_args(x, state, None)
    with pytest.raises(RuntimeError, match="Expected hidden"):
        lstm.check_forward_args(x, state[::-1], None)
    assert torch.equal(lstm.permute_hidden(state, torch.tensor([1, 0]))[1], state[1].flip(1))
    assert nn.ConvTranspose1d(1, 1, 3)._output_padding(torch.ones(1, 1, 4), [10], [2], [0], [3], 1, [1]) == [1]
    conv = nn.utils.convert_conv2d_weight_memory_format(nn.Conv2d(2, 2, 2), torch.channels_last)
    assert conv.weight.stride() == (8, 1, 4, 2)


def test_parametrizations_pass_to_another_layer():
    first, second = nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)), nn.Linear(2, 2)
    nn.utils.parametrize.transfer_parametrizations_and_params(first, second)
    assert second.parametrizations.weight.original0 is first.parametrizations.weight.original0
    assert torch.equal(second.weight, first.weight)


def test_a_weak_dictionary_tells_equal_tensors_apart():
    from torch.utils.weak import WeakIdKeyDictionary

    first, second, table = torch.ones(2), torch.ones(2), WeakIdKeyDictionary()
    table[first], table[second] = 1, 2
    del first
    gc.collect(0)
    assert (list(table.values()), table[second]) == ([2], 2)


def test_make_tensor_keeps_to_its_bounds(device):
    made = torch.testing.make_tensor(
        9, 9, dtype=torch.uint8, device=device, high=3, exclude_zero=True, noncontiguous=True
    )
    assert made.unique().tolist() == [1, 2] and not made.is_contiguous()


@pytest.mark.tallow_only
def test_a_library_that_needs_libtorch_is_passed_over_and_its_ops_refuse(tmp_path):
    source = b'const char *space = "sounds", *schema = "echo(Tensor x) -> Tensor", *question = "has_codecs";'
    for name, libraries in (("libtorch_cpu.so", []), ("sounds.so", ["-Wl,--no-as-needed", "-L.", "-ltorch_cpu"])):
        subprocess.run(["cc", "-shared", "-xc", "-", "-o", name, *libraries], input=source, cwd=tmp_path, check=True)
    torch.ops.load_library(tmp_path / "sounds.so")
    assert not torch.ops.sounds.has_codecs() and not hasattr(torch.ops.sounds, "reverb")
    with pytest.raises(NotImplementedError, match="sounds::echo.*sounds.so is linked with PyTorch's own libraries"):
        torch.ops.sounds.echo(torch.ones(1))


def test_a_module_offers_what_pytorchs_happens_to_import():
    from torch.nn.modules.conv import Parameter, _pair

    assert (Parameter, _pair(1)) == (nn.Parameter, (1, 1))


@pytest.mark.tallow_only
def test_annotations_can_be_evaluated_as_configuration_libraries_do():
    classes = [value for module in (nn, torch.optim) for value in vars(module).values() if isinstance(value, type)]
    for kind in (*classes, torch.device, DataLoader):
        typing.get_type_hints(kind), typing.get_type_hints(kind.__init__)
    assert typing.get_type_hints(nn.Linear.__init__)["in_features"] is int
    assert typing.get_type_hints(nn.CrossEntropyLoss(), globalns={}) == {"training": bool}


def test_futures_chain_and_gather():
    first, second = torch.futures.Future(), torch.futures.Future()
    both = torch.futures.collect_all([first.then(lambda done: done.value() + 1), second])
    first.set_result(1)
    assert not both.done()
    second.set_exception(ValueError("late"))
    with pytest.raises(ValueError, match="late"):
        torch.futures.wait_all([first, second])
    assert both.done() and torch.futures.wait_all([first.then(lambda done: -done.wait())]) == [-1]


def test_the_generators_of_a_batchs_devices_can_be_put_back(device):
    from torch.utils.checkpoint import get_device_states, set_device_states

    batch = {"x": [torch.ones(1, device=device)]}
    devices, states = get_device_states(batch)
    first = torch.rand(3, device=device)
    set_device_states(devices, states)
    assert devices == [0] * (device == "cuda") and torch.equal(torch.rand(3, device=device), first) == bool(devices)


def test_libraries_find_the_table_of_divergences_and_the_progress_bar():
    from torch.distributions.kl import _KL_REGISTRY
    from torch.hub import tqdm

    p, q = torch.distributions.Normal(0.0, 1.0), torch.distributions.Normal(2.0, 1.0)
    assert _KL_REGISTRY[type(p), type(q)](p, q) == 2
    assert list(tqdm(range(2), disable=True)) == [0, 1]
