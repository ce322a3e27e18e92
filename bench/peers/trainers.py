"""Each contender turns a model into a step of AdamW, at its best settings."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import namespaces
from contenders import THREADS
from training_models import Model, Weights
from workload import Array

RATE, BETAS, EPS, DECAY = 1e-4, (0.9, 0.999), 1e-8, 0.01


@dataclass(frozen=True)
class Trainer:
    step: Callable[[], Any]  # gives the loss
    peak_bytes: Callable[[], int] = lambda: 0  # in tensors: the weights, their moments, and what a step adds


def state_bytes(model: Model) -> int:
    return 3 * sum(each.nbytes for each in model.weights.values())


def tenweld(model: Model) -> Iterator[Trainer]:
    import tenweld as tw

    class Network(tw.nn.Module):
        def __init__(self) -> None:
            self.weights = {name: tw.Variable(each) for name, each in model.weights.items()}

    xp, network = namespaces.for_tenweld(), Network()
    xp.linear, xp.cross_entropy, xp.convolve = tw.nn.linear, tw.nn.cross_entropy, tw.nn.conv2d
    optimizer = tw.nn.AdamW(network, betas=BETAS, eps=EPS, weight_decay=DECAY)

    @tw.jit
    def step(inputs: Array, labels: Array, rate: float) -> Array:
        loss, gradients = tw.nn.value_and_grad(network, model.loss)(xp, network.weights, inputs, labels)
        optimizer.step(gradients, rate)
        return loss

    call = partial(step, tw.asarray(model.inputs), tw.asarray(model.labels), RATE)

    def peak_bytes() -> int:
        tw.clear_caches()
        before = tw.statistics().live_bytes
        call()
        return state_bytes(model) + tw.statistics().peak_bytes - before

    yield Trainer(call, peak_bytes)


def torch_trainer(model: Model, compiled: bool, channels_last: bool) -> Trainer:
    import torch
    from torch.nn import functional

    def to_torch(data: Any) -> Any:
        is_image = channels_last and data.ndim == 4
        return torch.from_numpy(data).clone(
            memory_format=torch.channels_last if is_image else torch.contiguous_format
        )

    torch.set_num_threads(THREADS)
    xp = namespaces.for_torch()
    xp.linear, xp.cross_entropy, xp.convolve = functional.linear, functional.cross_entropy, functional.conv2d
    weights = {name: to_torch(each).requires_grad_() for name, each in model.weights.items()}
    inputs, labels = to_torch(model.inputs), to_torch(model.labels)
    optimizer = torch.optim.AdamW(weights.values(), RATE, BETAS, EPS, DECAY, fused=True)

    def forward(inputs: Array, labels: Array) -> Array:
        return model.loss(xp, weights, inputs, labels)

    loss_of = torch.compile(forward, dynamic=False) if compiled else forward

    def step() -> Array:
        loss = loss_of(inputs, labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    def peak_bytes() -> int:
        with torch.autograd.profiler.profile(profile_memory=True) as profile:  # type: ignore[no-untyped-call, unused-ignore]
            step()
        events = sorted(profile.kineto_results.events(), key=lambda event: event.start_ns())
        changes = [event.nbytes() for event in events if event.name() == "[memory]"]
        return int(state_bytes(model) + max(itertools.accumulate(changes)))

    return Trainer(step, peak_bytes)


def pytorch(model: Model, compiled: bool) -> Iterator[Trainer]:
    from torch._inductor import cpu_vec_isa

    if compiled and not cpu_vec_isa.pick_vec_isa():
        raise SystemExit("torch.compile found no vector instructions; is libsleef preloaded?")
    for channels_last in [False, True] if model.inputs.ndim == 4 else [False]:
        yield torch_trainer(model, compiled, channels_last)


def jax(model: Model) -> Iterator[Trainer]:
    import jax
    import jax.numpy as jnp

    def cross_entropy(logits: Array, labels: Array) -> Array:
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()

    def max_pool(x: Array, size: int) -> Array:
        window = (1, 1, size, size)
        return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID")

    xp = namespaces.for_jax()
    xp.linear = lambda x, weight, bias: x @ weight.T + bias
    xp.convolve = lambda x, weight, bias, padding: xp.conv2d(x, weight, padding=padding) + bias[:, None, None]
    xp.cross_entropy = cross_entropy

    def advance(state: tuple[Weights, Weights, Weights, Array], inputs: Array, labels: Array) -> Any:
        weights, means, squares, count = state
        loss, gradients = jax.value_and_grad(lambda given: model.loss(xp, given, inputs, labels))(weights)
        means = jax.tree.map(lambda old, new: BETAS[0] * old + (1 - BETAS[0]) * new, means, gradients)
        squares = jax.tree.map(lambda old, new: BETAS[1] * old + (1 - BETAS[1]) * new**2, squares, gradients)
        size, correction = RATE / (1 - BETAS[0] ** count), (1 - BETAS[1] ** count) ** -0.5

        def moved(weight: Array, mean: Array, square: Array) -> Array:
            return weight * (1 - RATE * DECAY) - size * mean / (jnp.sqrt(square) * correction + EPS)

        return (jax.tree.map(moved, weights, means, squares), means, squares, count + 1), loss

    def trainer() -> Trainer:
        copies = [jax.tree.map(make, model.weights) for make in (jnp.array, jnp.zeros_like, jnp.zeros_like)]
        state = (*copies, jnp.ones(()))
        compiled = jax.jit(partial(advance), donate_argnums=0)
        batch = jax.device_put((model.inputs, model.labels))

        def step() -> Array:
            nonlocal state
            state, loss = compiled(state, *batch)
            return loss.block_until_ready()

        return Trainer(step)

    yield trainer()
    if model.inputs.ndim == 4:
        xp.max_pool = max_pool  # in place of a reshape
        yield trainer()


TRAINERS: dict[str, Callable[[Model], Iterator[Trainer]]] = {
    "tenweld": tenweld,
    "eager": partial(pytorch, compiled=False),
    "inductor": partial(pytorch, compiled=True),
    "jax": jax,
}
