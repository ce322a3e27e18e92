import numpy as np
import pytest
from checks import assert_close, floats

import tenweld as tw


def test_gradients_take_the_form_of_the_arguments():
    x, target = floats(6, 3), floats(6, seed=1)
    parameters = {"w": floats(3, seed=2), "rest": [0.5, None]}

    def loss(parameters, x, *, target):
        return tw.sum((x @ parameters["w"] + parameters["rest"][0] - target) ** 2)

    residual = x @ parameters["w"] + 0.5 - target
    both = tw.value_and_grad(loss, argnums=(0, -1))
    for run in [both, tw.jit(both), tw.value_and_grad(tw.jit(loss), argnums=(0, 1))]:
        value, (by_parameter, by_x) = run(parameters, x, target=target)
        assert_close(value, np.sum(residual**2))
        assert_close(by_parameter["w"], 2 * residual @ x)
        assert_close(by_parameter["rest"][0], 2 * residual.sum())
        assert by_parameter["rest"][1] is None
        assert_close(by_x, 2 * np.outer(residual, parameters["w"]))


def test_second_derivative_aux_and_stop_gradient():
    assert_close(tw.grad(tw.grad(tw.sin))(0.5), -np.sin(0.5))
    gradient, aux = tw.grad(lambda x: (x * tw.stop_gradient(x), {"twice": 2 * x}), has_aux=True)(3.0)
    assert (gradient.item(), aux["twice"].item()) == (3, 6)


def test_a_training_step_updates_variables():
    weights, target = tw.Variable(tw.zeros(3)), np.float32([1, 2, 3])

    @tw.jit
    def step(rate):
        weights.assign(weights - rate * tw.grad(lambda w: tw.sum((w - target) ** 2))(weights))

    step(0.25)
    step(0.25)
    assert_close(weights, 0.75 * target)


def test_refusals():
    x = floats(3)
    with pytest.raises(tw.ShapeError):
        tw.grad(tw.exp)(x)
    with pytest.raises(TypeError):
        tw.grad(tw.sum)(np.arange(3))
    with pytest.raises(TypeError, match="argnums"):
        tw.grad(tw.sum, argnums=1)(x)
    with pytest.raises(TypeError, match="has_aux"):
        tw.grad(lambda x: (x.sum(), x))(x)


def test_vjp_takes_and_gives_trees():
    x, w, cotangent = floats(4, 3), floats(3, seed=1), floats(4, seed=2)

    def run(x, w, cotangent):
        outputs, pullback = tw.vjp(lambda x, rest: {"y": x @ rest["w"], "z": tw.sum(x)}, x, {"w": w})
        return outputs, pullback({"y": cotangent, "z": 2.0})

    for each in [run, tw.jit(run)]:
        outputs, (by_x, by_rest) = each(x, w, cotangent)
        assert_close(outputs["y"], x @ w)
        assert_close(by_x, np.outer(cotangent, w) + 2)
        assert_close(by_rest["w"], cotangent @ x)
    with pytest.raises(TypeError, match="1 cotangents for 2 outputs"):
        tw.vjp(lambda x: (x, x), x)[1](x)


class Network(tw.nn.Module):
    def __init__(self):
        self.blocks = [tw.nn.Conv(1, 2, (3,), padding=1), {"norm": tw.nn.BatchNorm(2)}]
        self.noise = tw.nn.Dropout(0.25)
        self.head = tw.nn.Linear(5, 3, bias=False)
        self.tied = self.head.weight
        self.gain = tw.Variable(tw.ones(3))
        self.calls = tw.nn.Buffer(tw.zeros(()))
        self.itself = self

    def __call__(self, x):
        self.calls.assign(self.calls + 1)
        x = self.blocks[1]["norm"](self.blocks[0](x), training=True)
        return tw.sum((self.head(self.noise(x, training=True)) * self.gain - 1) ** 2)


def test_a_modules_members_are_its_attributes():
    model = Network()
    trained = [
        "blocks.0.weight",
        "blocks.0.bias",
        "blocks.1.norm.weight",
        "blocks.1.norm.bias",
        "head.weight",
        "gain",
    ]
    assert [name for name, _ in model.named_parameters()] == trained
    kept = {"blocks.1.norm.running_mean", "blocks.1.norm.running_var", "noise.generator", "calls"}
    assert set(model.state()) == kept | set(trained)
    model.parameters()[4].assign(7)
    assert_close(model.tied, np.full((3, 5), 7))


def test_sgd_takes_the_step_of_its_formula():
    layer, x = tw.nn.Linear(3, 1), floats(4, 3)
    before, optimizer = np.array(layer.weight), tw.nn.Sgd(layer, momentum=0.5)
    for _ in range(2):
        optimizer.step(tw.nn.value_and_grad(layer, lambda x: tw.sum(layer(x)))(x)[1], 0.1)
    assert_close(layer.weight, before - 0.1 * 2.5 * x.sum(0))


def test_a_resumed_run_has_the_same_bits(tmp_path):
    def start():
        model = Network()
        optimizer = tw.nn.AdamW(model)

        @tw.jit
        def step(x, rate):
            loss, gradients = tw.nn.value_and_grad(model, model)(x)
            optimizer.step(tw.nn.clip_grad_norm(gradients, 1.0), rate)
            return loss

        return optimizer, lambda: [step(floats(8, 1, 5), 0.05).item() for _ in range(10)]

    optimizer, advance = start()
    first = advance()
    tw.save(tmp_path / "run.safetensors", optimizer.state())
    resumed, advance_resumed = start()
    resumed.load_state(tw.load(tmp_path / "run.safetensors"))
    second = advance()
    assert advance_resumed() == second and sum(second) < sum(first)
