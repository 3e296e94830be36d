"""Muon, which learns much more than Adam from the few samples that a CPU can afford.

torch's own Muon takes only matrices and always works in bfloat16, which many CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for weight matrices and kernels; AdamW for everything else."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, decay: float) -> None:
        groups: dict[bool, list[Tensor]] = {True: [], False: []}
        for parameter in parameters:
            is_matrix = parameter.ndim > 1 and min(len(parameter), parameter[0].numel()) >= 12
            groups[is_matrix].append(parameter)
        plain: dict[str, Any] = {"params": groups[False], "weight_decay": 0}
        super().__init__(
            [plain, {"params": groups[True]}],
            lr=rate,
            betas=(0.9, 0.98),
            weight_decay=decay,
        )

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        matrices = self.param_groups[1]
        for weight in matrices["params"]:
            if weight.grad is None:
                continue
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            self.state[weight].setdefault("step", torch.tensor(0.0))
            momentum.lerp_(weight.grad, 0.07)
            update = _orthogonal(weight.grad.lerp(momentum, 0.93).flatten(1))
            weight.mul_(1 - matrices["lr"] * matrices["weight_decay"])
            # Scaled to the size of a typical Adam update, so that one rate serves both.
            weight.sub_(
                update.view(weight.shape), alpha=matrices["lr"] * max(update.shape) ** 0.5 / 5
            )
            weight.grad = None
        super().step()


def _orthogonal(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        step = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, step, matrix, beta=3.4445)
    return matrix
