"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of Shampoo's preconditioner."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

# Steps between samples of the covariances, and between refreshes of their bases.
SAMPLE_EVERY = 5
REFRESH_EVERY = 10

# A kernel's axes: outputs, inputs and taps. Inputs and taps share a basis up to this size; above
# it, following that basis would cost more than the network's own step.
AXES = ("left", "right", "taps")
LARGEST_JOINT_BASIS = 128


class Soap(torch.optim.Optimizer):
    """Kernels get a basis an axis; vectors get plain Adam."""

    def __init__(
        self, parameters: ParamsT, lr: float, betas: tuple[float, float] = (0.95, 0.99)
    ) -> None:
        super().__init__(parameters, {"lr": lr, "betas": betas})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    direction = _direction(parameter.grad, self.state[parameter], *group["betas"])
                    parameter.sub_(direction.reshape(parameter.shape), alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Any], beta1: float, beta2: float) -> Tensor:
    if not state:
        shape = _axes(gradient).shape
        state.update(count=0, mean=gradient.new_zeros(shape), square=gradient.new_zeros(shape))
    gradient = gradient.reshape(state["mean"].shape)
    state["count"] = int(state["count"]) + 1
    mean = state["mean"].lerp_(gradient, 1 - beta1)
    sides = AXES[: gradient.ndim] if gradient.ndim > 1 else ()
    if state["count"] < REFRESH_EVERY or state["count"] % SAMPLE_EVERY == 0:
        _track_bases(gradient, state, sides, beta2**SAMPLE_EVERY)
    bases = [state[f"{side}_basis"] for side in sides]
    square = state["square"].lerp_(_rotate(gradient, bases).square(), 1 - beta2)
    correction = (1 - beta2 ** state["count"]) ** 0.5 / (1 - beta1 ** state["count"])
    direction = correction * _rotate(mean, bases) / (square.sqrt() + 1e-10)
    return _rotate(direction, [basis.T for basis in bases])


def _axes(kernel: Tensor) -> Tensor:
    if kernel.ndim <= 1:
        return kernel.flatten()
    joint = kernel[0].numel() <= LARGEST_JOINT_BASIS or kernel[0, 0].numel() == 1
    return kernel.flatten(1 if joint else 2)


def _rotate(values: Tensor, bases: list[Tensor]) -> Tensor:
    """Each product uses up the first axis and appends it, so the axes end in their own order."""
    shape = values.shape
    for basis in bases:
        values = values.reshape(len(basis), -1).T @ basis
    return values.reshape(shape)


def _track_bases(
    gradient: Tensor, state: dict[str, Any], sides: Sequence[str], beta: float
) -> None:
    """Follow each covariance's eigenvectors, by one step of power iteration now and then."""
    for axis, side in enumerate(sides):
        rows = gradient.movedim(axis, 0).flatten(1)
        if side not in state:
            state[side] = rows.new_zeros(len(rows), len(rows))
            state[f"{side}_basis"] = torch.eye(len(rows), device=rows.device)
        covariance = state[side].addmm_(rows, rows.T, beta=beta, alpha=1 - beta)
        if state["count"] % REFRESH_EVERY == 0:
            basis = state[f"{side}_basis"]
            # The ridge keeps the basis where it is in directions with no gradient.
            image = covariance @ basis + (1e-6 * covariance.trace() / len(rows) + 1e-20) * basis
            order = (basis * image).sum(0).argsort(descending=True)
            state["square"] = state["square"].index_select(axis, order)
            # Stored as a checkpoint would store it, so that a resumed run rounds alike.
            basis = torch.linalg.qr(image[:, order].cpu()).Q.contiguous()
            state[f"{side}_basis"] = basis.to(rows.device)
