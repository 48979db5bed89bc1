import copy
import inspect
import pickle

import numpy as np
import pytest
import torch
from torch import optim

# Each rule in NumPy: (parameter, gradient, state, step) -> the new parameter. The state's entries start at zero.


def sgd(p, g, s, t, lr, momentum=0, dampening=0, nesterov=False):
    s["v"] = g if t == 1 or not momentum else momentum * s["v"] + (1 - dampening) * g
    return p - lr * (g + momentum * s["v"] if nesterov else s["v"])


def moments(g, s, betas):
    s["m"] += (1 - betas[0]) * (g - s["m"])
    s["v"] += (1 - betas[1]) * (g * g - s["v"])


def adam(p, g, s, t, lr, betas, eps, amsgrad=False):
    moments(g, s, betas)
    s["top"] = np.maximum(s["top"], s["v"]) if amsgrad else s["v"]
    return p - lr * s["m"] / (1 - betas[0] ** t) / (np.sqrt(s["top"] / (1 - betas[1] ** t)) + eps)


def adamax(p, g, s, t, lr, betas, eps):
    moments(g, s, betas)
    s["top"] = np.maximum(betas[1] * s["top"], abs(g) + eps)
    return p - lr * s["m"] / (1 - betas[0] ** t) / s["top"]


def nadam(p, g, s, t, lr, betas, eps):
    moments(g, s, betas)
    mu = betas[0] * (1 - 0.96 ** (0.004 * np.arange(1, t + 2)) / 2)
    ahead = mu[-1] * s["m"] / (1 - mu.prod()) + (1 - mu[-2]) * g / (1 - mu[:-1].prod())
    return p - lr * ahead / (np.sqrt(s["v"] / (1 - betas[1] ** t)) + eps)


def radam(p, g, s, t, lr, betas, eps):
    moments(g, s, betas)
    top, bias = 2 / (1 - betas[1]) - 1, 1 - betas[1] ** t
    rho, scale = top - 2 * t * betas[1] ** t / bias, 1
    if rho > 5:
        scale = np.sqrt(bias * (rho - 4) * (rho - 2) * top / ((top - 4) * (top - 2) * rho)) / (np.sqrt(s["v"]) + eps)
    return p - lr * scale * s["m"] / (1 - betas[0] ** t)


def adagrad(p, g, s, t, lr, lr_decay, eps, initial_accumulator_value):
    s["v"] += g * g
    return p - lr / (1 + (t - 1) * lr_decay) * g / (np.sqrt(s["v"] + initial_accumulator_value) + eps)


def adadelta(p, g, s, t, lr, rho, eps):
    moments(g, s, (0, rho))
    move = g * np.sqrt((s["top"] + eps) / (s["v"] + eps))
    s["top"] = rho * s["top"] + (1 - rho) * move**2
    return p - lr * move


def rmsprop(p, g, s, t, lr, alpha, eps, momentum=0, centered=False):
    moments(g, s, (alpha, alpha))
    s["top"] = momentum * s["top"] + g / (np.sqrt(s["v"] - centered * s["m"] ** 2) + eps)
    return p - lr * s["top"]


def asgd(p, g, s, t, lr, lambd, alpha):
    eta = lr / (1 + lambd * lr * (t - 1)) ** alpha
    return p * (1 - lambd * eta) - eta * g


def rprop(p, g, s, t, lr, step_sizes):
    agree = np.sign(g * s["m"])
    s["v"] = np.clip((lr if t == 1 else s["v"]) * np.select([agree > 0, agree < 0], [1.2, 0.5], 1), *step_sizes)
    s["m"] = g * (agree >= 0)
    return p - np.sign(s["m"]) * s["v"]


def adafactor(p, g, s, t, lr):
    def rms(x):
        return np.sqrt(np.mean(x * x))

    moments(g, s, (0, 1 - t**-0.8))
    v = s["v"].mean(1, keepdims=True) * s["v"].mean(0) / s["v"].mean() if p.ndim == 2 else s["v"]
    move = g / np.sqrt(v)
    return p - max(rms(p), 1e-3) * min(lr, t**-0.5) * move / max(1, rms(move))


BETAS = {"betas": (0.8, 0.9), "eps": 1e-3}
RULES = [
    ("SGD", sgd, {}),
    ("SGD", sgd, {"momentum": 0.9, "dampening": 0.3}),
    ("SGD", sgd, {"momentum": 0.9, "nesterov": True}),
    ("Adam", adam, BETAS),
    ("AdamW", adam, BETAS | {"amsgrad": True}),
    ("Adamax", adamax, BETAS),
    ("NAdam", nadam, BETAS),
    ("RAdam", radam, BETAS),
    ("Adagrad", adagrad, {"lr_decay": 0.1, "eps": 1e-3, "initial_accumulator_value": 0.5}),
    ("Adadelta", adadelta, {"rho": 0.8, "eps": 1e-3}),
    ("RMSprop", rmsprop, {"alpha": 0.8, "eps": 1e-3}),
    ("RMSprop", rmsprop, {"alpha": 0.8, "eps": 1e-3, "centered": True}),
    ("RMSprop", rmsprop, {"alpha": 0.8, "eps": 1e-3, "momentum": 0.5, "centered": True}),
    ("ASGD", asgd, {"lambd": 0.2, "alpha": 0.6}),
    ("Rprop", rprop, {"step_sizes": (0.03, 0.13)}),
    ("Adafactor", adafactor, {}),
]
every_rule = pytest.mark.parametrize(("name", "rule", "options"), RULES, ids=[rule[0] for rule in RULES])


def parameter(values, device="cpu", dtype=torch.float64):
    return torch.tensor(values, dtype=dtype, device=device, requires_grad=True)


def step_with(optimizer, *grads):
    for param, grad in zip(optimizer.param_groups[0]["params"], grads):
        param.grad = None if grad is None else torch.tensor(grad, dtype=param.dtype, device=param.device)
    optimizer.step()


@every_rule
@pytest.mark.parametrize("maximize", [False, True])
def test_a_rule_follows_its_formula(name, rule, options, maximize, device):
    rng = np.random.default_rng(0)
    decay = 0 if name in ("Rprop", "Adafactor") else 0.2 * maximize
    values = [rng.normal(size=shape) for shape in [(3, 4), (5,), ()]]
    params = [parameter(value, device) for value in values]
    extra = {} if name == "Rprop" else {"weight_decay": decay}
    optimizer = getattr(optim, name)(params, lr=0.1, maximize=maximize, **options, **extra)
    states, steps = [{"m": 0, "v": 0, "top": 0} for _ in values], [0, 0, 0]
    for turn in range(9):
        grads = [None if i == 1 and turn % 3 == 0 else rng.normal(size=np.shape(v)) for i, v in enumerate(values)]
        step_with(optimizer, *grads)
        for i, grad in enumerate(grads):
            if grad is not None:
                steps[i] += 1
                p, g = values[i], -grad if maximize else grad
                p, g = (p * (1 - 0.1 * decay), g) if name == "AdamW" else (p, g + decay * p)
                values[i] = rule(p, g, states[i], steps[i], 0.1, **options)
                assert params[i].grad.tolist() == grad.tolist()
    for param, value in zip(params, values):
        np.testing.assert_allclose(param.tolist(), value, atol=1e-6)


@every_rule
@pytest.mark.parametrize("how", ["state_dict", "pickle"])
def test_training_resumes_where_it_was_saved(name, rule, options, how, device):
    first = getattr(optim, name)([parameter([[1.0, -2.0]], device)], lr=0.1, **options)
    step_with(first, [[0.5, 1.0]])
    if how == "pickle":
        second = pickle.loads(pickle.dumps(first))
    else:
        second = getattr(optim, name)(copy.deepcopy(first.param_groups[0]["params"]), lr=0.12)
        second.load_state_dict(copy.deepcopy(first.state_dict()))
    for optimizer in (first, second):
        step_with(optimizer, [[-0.25, 2.0]])
    assert second.param_groups[0]["params"][0].tolist() == pytest.approx(
        np.array(first.param_groups[0]["params"][0].tolist())
    )


def test_asgd_averages_the_parameters_from_t0_on(device):
    param, seen = parameter([0.0], device), []
    optimizer = optim.ASGD([param], lr=1, lambd=0, t0=2)
    for grad in (1, 2, 3, 4, 5, 6):
        step_with(optimizer, [grad])
        seen.append(param.item())
    assert optimizer.state[param]["ax"].item() == pytest.approx(np.mean(seen[3:]))


def test_the_state_dict_numbers_parameters_and_counts_steps_on_the_cpu(device):
    a, b = parameter([1.0], device), parameter([2.0], device)
    optimizer = optim.Adam([{"params": [("a", a)]}, {"params": [("b", b)], "lr": 0.5}])
    b.grad = torch.ones_like(b)
    optimizer.step()
    saved = optimizer.state_dict()
    assert [(g["params"], g["param_names"], g["lr"]) for g in saved["param_groups"]] == [
        ([0], ["a"], 1e-3),
        ([1], ["b"], 0.5),
    ]
    assert {key: list(kept) for key, kept in saved["state"].items()} == {1: ["step", "exp_avg", "exp_avg_sq"]}
    count = saved["state"][1]["step"]
    assert (count.item(), count.dtype, count.device.type) == (1, torch.float32, "cpu")


def test_an_old_checkpoint_loads_and_takes_the_parameters_dtype(device):
    param = parameter([1.0], device)
    optimizer = optim.Adam([param])
    group = {"lr": 0.1, "betas": (0.5, 0.5), "eps": 0, "weight_decay": 0, "amsgrad": False, "params": [94021]}
    kept = {"step": 1, "exp_avg": torch.tensor([1.0]), "exp_avg_sq": torch.tensor([2.0])}
    optimizer.load_state_dict({"state": {94021: kept}, "param_groups": [group]})
    step_with(optimizer, [2.0])
    assert param.item() == pytest.approx(0.9)
    assert optimizer.state[param]["exp_avg"].dtype == torch.float64
    with pytest.raises(ValueError):
        optim.Adam([param, parameter([0.0])]).load_state_dict(optimizer.state_dict())


def test_a_step_is_a_write_that_autograd_notices(device):
    param = parameter([1.0], device)
    loss = (param * param).sum()
    step_with(optim.SGD([param], lr=1), [1.0])
    with pytest.raises(RuntimeError, match="in.?place"):
        loss.backward()


def test_zero_grad_drops_or_clears():
    param = parameter([1.0])
    optimizer = optim.SGD([param])
    step_with(optimizer, [3.0])
    optimizer.zero_grad(set_to_none=False)
    assert param.grad.tolist() == [0]
    optimizer.zero_grad()
    assert param.grad is None


def test_hooks_run_once_around_a_subclasss_step():
    class SignSGD(optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, {"lr": 0.5})

        @torch.no_grad()
        def step(self, factor=1):
            for group in self.param_groups:
                for param in group["params"]:
                    param -= param.grad.sign() * group["lr"] * factor

    param, calls = parameter([1.0]), []
    optimizer = SignSGD([param])
    before = optimizer.register_step_pre_hook(lambda _, args, kwargs: (args, {"factor": 4}))
    optimizer.register_step_post_hook(lambda *_: calls.append(param.item()))
    optimizer.register_state_dict_post_hook(lambda _, saved: saved | {"note": 1})
    optimizer.register_load_state_dict_pre_hook(lambda _, saved: calls.append(saved["note"]))
    step_with(optimizer, [7.0])
    before.remove()
    step_with(optimizer, [7.0])
    optimizer.load_state_dict(optimizer.state_dict())
    assert calls == [-1.0, -1.5, 1]


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_lbfgs_finds_the_bottom_of_rosenbrocks_valley(search, device):
    point = parameter([-1.2, 1.0], device)
    optimizer = optim.LBFGS([point], max_iter=100, line_search_fn=search)

    def closure():
        optimizer.zero_grad()
        loss = (1 - point[0]) ** 2 + (100 if search else 1) * (point[1] - point[0] ** 2) ** 2
        loss.backward()
        return loss

    assert optimizer.step(closure).item() == pytest.approx(24.2 if search else 5.0336)
    assert point.tolist() == pytest.approx([1, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("error", "make"),
    [
        (ValueError, lambda p: optim.SGD([])),
        (TypeError, lambda p: optim.SGD(p)),
        (TypeError, lambda p: optim.SGD([1.0])),
        (ValueError, lambda p: optim.SGD([p * 2])),
        (ValueError, lambda p: optim.SGD([{"params": p}, {"params": p}])),
        (ValueError, lambda p: optim.SGD([p], lr=-1)),
        (ValueError, lambda p: optim.SGD([p], nesterov=True)),
        (ValueError, lambda p: optim.Adam([p], betas=(0.9, 1.0))),
        (ValueError, lambda p: optim.RMSprop([p], eps=float("nan"))),
    ],
)
def test_bad_arguments_are_refused(error, make):
    with pytest.raises(error):
        make(parameter([1.0]))


def test_programs_can_ask_whether_adamw_takes_fused():
    assert "fused" in inspect.signature(optim.AdamW).parameters


@pytest.mark.tallow_only
def test_state_that_does_not_fit_changes_nothing():
    a, b = parameter([1.0]), parameter([2.0])
    optimizer = optim.Adam([a, b], lr=0)
    step_with(optimizer, [1.0], [1.0])
    optimizer.param_groups[0]["lr"] = 1
    optimizer.state[b]["exp_avg"] = torch.zeros(3)
    with pytest.raises(RuntimeError, match=r"adam.*\(3"):
        optimizer.step()
    assert (a.item(), optimizer.state[a]["step"].item()) == (1, 1)


@pytest.mark.tallow_only
def test_half_precision_is_updated_in_float32(device):
    param = parameter([1.0, 1.0], device, torch.float16)
    step_with(optim.Adam([param], lr=0.25), [0.0, 1e-4])  # in float16, eps and the square would both be zero
    assert param.tolist() == [1.0, 0.75]


@pytest.mark.tallow_only
@pytest.mark.parametrize(("kind", "option"), [("RAdam", "capturable"), ("Adam", "differentiable")])
def test_what_is_not_built_is_named(kind, option):
    with pytest.raises(NotImplementedError, match=option):
        getattr(optim, kind)([parameter([1.0])], **{option: True})


@pytest.mark.tallow_only
@pytest.mark.parametrize("kind", [optim.Adam, optim.AdamW])
@pytest.mark.parametrize("options", [{}, {"amsgrad": True, "maximize": True}], ids=["plain", "climbing"])
def test_a_capturable_adam_takes_the_same_steps(device, kind, options):
    def after_steps(**more):
        w = torch.linspace(-1, 2, 40, device=device, requires_grad=True)
        optimizer = kind([w], weight_decay=0.1, **options, **more)
        for k in range(4):
            w.grad = (w.detach() * k).cos() / (k + 1)
            optimizer.step()
        return w.detach()

    rate = torch.tensor(0.1, device=device)
    torch.testing.assert_close(after_steps(lr=rate, capturable=True), after_steps(lr=0.1))


def test_foreach_functions_take_numbers_lists_and_tensors(device):
    xs = [torch.tensor([3.0, -4.0], device=device), torch.tensor([[2.0]], device=device)]

    def flat(tensors):
        return [value for tensor in tensors for value in tensor.flatten().tolist()]

    assert flat(torch._foreach_add(xs, xs, alpha=2)) == [9, -12, 6]
    assert flat(torch._foreach_mul(xs, [2, 3])) == [6, -8, 6]
    assert flat(torch._foreach_pow(2.0, xs)) == [8, 1 / 16, 4]
    assert flat(torch._foreach_norm(xs)) == [5, 2]
    assert flat(torch._foreach_addcmul(xs, xs, xs, torch.tensor([1.0, 2.0]))) == [12, 12, 10]
    torch._foreach_maximum_(xs, 2.5)
    torch._foreach_lerp_(xs, torch._foreach_neg(xs), weight=0.25)
    assert flat(xs) == [1.5, 1.25, 1.25]
    with pytest.raises(RuntimeError):
        torch._foreach_add_(xs, xs[:1])
