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
