"""Muon, which learns much more than Adam from the few samples that a CPU can afford.

torch's own Muon takes only matrices and always works in bfloat16, which many CPUs emulate slowly.
"""

from collections import defaultdict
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
        # Matrices of one shape go together, as a GPU is held up by many small operations.
        alike = defaultdict(list)
        for weight in matrices["params"]:
            if weight.grad is not None:
                alike[weight.shape].append(weight)
                if not self.state[weight]:
                    self.state[weight].update(momentum=0 * weight, step=torch.tensor(0.0))
        for shape, weights in alike.items():
            momenta = [self.state[weight]["momentum"] for weight in weights]
            gradients = [weight.grad for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 0.07)
            torch._foreach_lerp_(gradients, momenta, 0.93)
            updates = _orthogonal(torch.stack(gradients).flatten(2)).float()
            # Scaled to the size of a typical Adam update, so that one rate serves both.
            size = matrices["lr"] * max(updates.shape[1:]) ** 0.5 / 5
            torch._foreach_mul_(weights, 1 - matrices["lr"] * matrices["weight_decay"])
            torch._foreach_sub_(weights, updates.reshape(-1, *shape).unbind(), alpha=size)
            for weight in weights:
                weight.grad = None
        super().step()


def _orthogonal(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT.contiguous()
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        step = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, step, matrices, beta=3.4445)
    return matrices
