"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of Shampoo's preconditioner."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

REFRESH_EVERY = 10


class Soap(torch.optim.Optimizer):
    """Kernels are treated as (outputs, everything else) matrices; vectors get plain Adam."""

    def __init__(
        self, parameters: Iterable[Tensor], lr: float, betas: tuple[float, float] = (0.95, 0.99)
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
    rotate = gradient.ndim > 1
    gradient = gradient.flatten(1) if rotate else gradient
    if not state:
        state.update(count=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["count"] = int(state["count"]) + 1
    mean = state["mean"].lerp_(gradient, 1 - beta1)
    if rotate:
        _track_bases(gradient, state, beta2)
        left, right = state["left_basis"], state["right_basis"]
        gradient, mean = left.T @ gradient @ right, left.T @ mean @ right
    square = state["square"].lerp_(gradient.square(), 1 - beta2)
    correction = (1 - beta2 ** state["count"]) ** 0.5 / (1 - beta1 ** state["count"])
    direction: Tensor = correction * mean / (square.sqrt() + 1e-10)
    return left @ direction @ right.T if rotate else direction


def _track_bases(gradient: Tensor, state: dict[str, Any], beta: float) -> None:
    """Follow both covariances' eigenvectors, by one step of power iteration now and then."""
    for axis, (side, rows) in enumerate((("left", gradient), ("right", gradient.T))):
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
            state[f"{side}_basis"] = torch.linalg.qr(image[:, order].cpu()).Q.to(rows.device)
