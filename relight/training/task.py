"""What the transformer is asked for in a batch, and how far off an answer is."""

import torch
from torch import Tensor

from relight.dit import inputs
from relight.dit.model import AdapterDiT, Conditions
from relight.dit.pipeline import as_video
from relight.training.loop import Batch

EACH = (1, 2, 3, 4)  # every axis but the batch's


class Task:
    """A batch's target. With the preview withheld, the "correction" is the whole layer."""

    def __init__(self, batch: Batch, withheld: Tensor) -> None:
        whole = withheld.view(-1, 1, 1, 1, 1)
        self.preview = torch.where(whole, 0, as_video(batch["preview"]))
        self.basis = torch.where(whole, 1, as_video(batch["basis"]))
        self.albedo, self.specular, self.truth = (
            as_video(batch[n]) for n in ("albedo", "specular", "truth")
        )
        self.cues = as_video(batch["frames"])[:, inputs.CUES]
        self.near_subject = self.cues[:, 1:2].abs() < 0.15
        self.weight = 0.25 + 1.75 * self.near_subject
        self.plate = (as_video(batch["frames"])[:, inputs.PLATE] / 2 + 0.5).clamp_min(0) ** 2.2

    def correction(self, gain: Tensor | float = 1) -> Tensor:
        """By least squares, tending to 0 where it would make no visible difference."""
        effect = self.albedo * self.basis
        missing = (self.truth - self.specular) / gain - self.albedo * self.preview
        return (missing * effect / (effect**2 + 1e-4)).clamp(-1, 2)

    def levelled(self, correction: Tensor, gain: Tensor) -> Tensor:
        """The correction that gives `gain` times the light of this one."""
        return gain * correction + (gain - 1) * self.preview / (self.basis + 1e-6)

    def solved(self, model: AdapterDiT, given: Conditions) -> Tensor:
        """The model's whole correction."""
        return self.levelled(model.sample(given, model.plan.sigmas["final"], 0), model.gain(given))

    def shown(self, added: Tensor) -> Tensor:
        """Roughly what an artist sees, with the existing light turned half down."""
        light = 0.5 * (self.plate + added) + 0.01
        return (light / (1 + 0.5 * light)) ** (1 / 2.2)

    def added(self, correction: Tensor) -> Tensor:
        return self.albedo * (self.preview + correction * self.basis).clamp_min(0) + self.specular

    def relit(self, correction: Tensor) -> Tensor:
        return self.shown(self.added(correction))

    def errors(self, correction: Tensor) -> Tensor:
        """The root-mean-square error of each example."""
        return _root_mean((self.relit(correction) - self.shown(self.truth)).square())

    def level(self, light: Tensor) -> Tensor:
        return (light.tanh() * self.weight).mean(EACH, keepdim=True)

    def shape_errors(self, correction: Tensor) -> tuple[Tensor, Tensor]:
        """Errors in linear light with the level forgiven: of each pixel, and of contrast.

        No picture tells a dark wall from a dim room, so errors of level are mostly noise. And
        judged by pixels alone, a model hedges by flattening the light on the subject.
        """
        added = self.added(correction)
        ours, true = self.level(added) + 1e-4, self.level(self.truth) + 1e-4
        unit = 0.03 + 0.75 * true.sqrt()
        guess, truth = (
            light / (unit + light / 3)
            for light in (added * (true / ours).clamp(0.3, 3), self.truth)
        )
        contrast = (self._spread(guess) - self._spread(truth)).abs()
        return _root_mean((guess - truth).square() * self.weight), contrast

    def roughness(self, correction: Tensor) -> Tensor:
        """Steps in a correction, which are free where the depth or the preview has one too.

        Were the cost the same everywhere, a step could lie beside a silhouette, as a halo.
        """
        total = correction.new_zeros(())
        for axis in (-1, -2):
            edges = 15 * self.cues[:, :2].diff(dim=axis).abs().sum(1, keepdim=True)
            steps = correction.diff(dim=axis).abs()
            total = total + ((steps + 60 * steps**2) * (-edges).exp()).mean()
        return total

    def _spread(self, light: Tensor) -> Tensor:
        """The deviation of brightness over the subject."""
        grey = light.mean(dim=1, keepdim=True)
        share = self.near_subject / (self.near_subject.float().mean(EACH, keepdim=True) + 1e-3)
        return _root_mean((grey - (grey * share).mean(EACH, keepdim=True)).square() * share)


def _root_mean(squares: Tensor) -> Tensor:
    return (squares.flatten(1).mean(1) + 1e-6).sqrt()
