import copy
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from diffusers.models.transformers.transformer_wan import WanAttnProcessor
from safetensors.torch import save_file

from relight import RelightError
from relight.dit import weights
from relight.dit.batching import Batcher
from relight.dit.built_in import BuiltInDiT
from relight.dit.pipeline import encode
from relight.runtime import asset


@pytest.fixture(scope="module")
def shipped():
    return weights.load(asset("weights/dit.safetensors")).eval().requires_grad_(False)


def conditions(model, frames=9, mplis=None):
    generator = torch.Generator().manual_seed(0)
    pictures = torch.rand(1, frames, 16, 24, 12, generator=generator)
    if mplis is None:
        mplis = torch.rand(1, frames // 4 + 1, 4, 16, 24, 3, generator=generator)
    return encode(model.autoencoder, pictures, mplis, torch.tensor([False]))


@pytest.mark.parametrize(("frames", "latents"), [(1, 1), (5, 2), (17, 5)])
def test_4n_plus_1_frames_become_n_plus_1_latents(shipped, frames, latents):
    video = torch.zeros(1, 3, frames, 16, 24)
    encoded = shipped.autoencoder.encode(video)
    assert encoded.shape == (1, 16, latents, 4, 6)
    assert torch.equal(shipped.autoencoder.decode(encoded), video)


@pytest.mark.parametrize("plane", range(4))
def test_every_plane_of_an_mpli_reaches_the_latent_and_the_result(shipped, plane):
    dark = torch.zeros(1, 3, 4, 16, 24, 3)
    lit = dark.clone()
    lit[:, :, plane] = 0.5
    given, blank = conditions(shipped, mplis=lit), conditions(shipped, mplis=dark)
    assert (given.mpli.abs().mean(dim=(0, 1, 3, 4)) > 0.01).all()
    assert (shipped.sample(given, (1.0,), 0) - shipped.sample(blank, (1.0,), 0)).abs().mean() > 1e-4


def test_an_untrained_model_leaves_the_preview_as_it_is():
    model = BuiltInDiT()
    assert model.sample(conditions(model), (1.0, 0.8), 0).abs().max() < 1e-5


def test_the_adapter_stage_is_the_papers():
    model = BuiltInDiT()
    model.add_adapter()
    assert torch.equal(model.light_adapter.weight, model.transformer.patch_embedding.weight)
    trained = [name for name, weight in model.named_parameters() if weight.requires_grad]
    assert all(".attn1." in name or name.startswith("light_adapter.") for name in trained)
    assert sum("lora_" in name for name in trained) == 2 * len(model.transformer.blocks)

    given, entering, leaving = conditions(model), [], []
    for block in model.transformer.blocks:
        block.register_forward_hook(
            lambda _, args, out: entering.append(args[0]) or leaving.append(out)
        )
    model(given.plate, torch.ones(1), given)
    light = model.light_adapter(given.mpli).flatten(2).transpose(1, 2).repeat(1, 2, 1)
    for before, after in zip(leaving, entering[1:], strict=False):
        torch.testing.assert_close(after, before + light)


def test_without_our_additions_it_is_diffusers_own_forward_pass():
    torch.manual_seed(0)
    model = BuiltInDiT()
    torch.nn.init.normal_(model.transformer.proj_out.weight)
    for weight in model.guide_embedding.parameters():
        torch.nn.init.zeros_(weight)
    given, noisy = conditions(model), torch.randn(1, 16, 3, 4, 6)
    joined = torch.cat([noisy, given.plate], dim=2)
    stock = copy.deepcopy(model.transformer)
    stock.set_attn_processor(WanAttnProcessor())
    expected = stock(joined, torch.tensor([500.0]), model.task.weight[None, :1]).sample
    torch.testing.assert_close(
        model(noisy, torch.tensor([0.5]), given), expected[:, :, :3], atol=1e-4, rtol=1e-4
    )


def test_the_seed_fixes_the_result(shipped):
    first, again, other = (
        shipped.sample(conditions(shipped), (1.0, 0.8), seed) for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_those_who_wait_for_a_model_share_one_batch():
    batches, everyone_waits = [], threading.Event()

    def doubled(numbers):
        everyone_waits.wait()
        batches.append(numbers)
        return [2 * number for number in numbers]

    batcher = Batcher(doubled, 4)
    with ThreadPoolExecutor(5) as pool:
        answers = pool.map(batcher, range(5))
        while len(batcher._waiting) < 4:
            time.sleep(0.01)
        everyone_waits.set()
        assert list(answers) == [0, 2, 4, 6, 8]
    assert [len(batch) for batch in batches] == [4, 4]


def test_a_version_1_model_opens_whole(tmp_path):
    shapes = json.loads((Path(__file__).parent / "fixtures/model_v1.json").read_text())
    torch.manual_seed(0)
    stored = {name: (0.05 * torch.randn(shape)).half() for name, shape in shapes.items()}
    metadata = {"relight_model": "1", "base": "", "planes": "4"}
    save_file(stored, tmp_path / "dit.safetensors", metadata)
    model = weights.load(tmp_path / "dit.safetensors")
    assert all(torch.equal(model.state_dict()[name].half(), w) for name, w in stored.items())
    given, correction = conditions(model), torch.rand(1, 3, 9, 16, 24)
    assert torch.equal(model.finisher(correction, given), correction)
    assert model.gain(given) == 1


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "dit.safetensors").write_bytes(b"not weights")
    for path in (tmp_path / "dit.safetensors", asset("weights/head.safetensors")):
        with pytest.raises(RelightError, match="Relight model"):
            weights.load(path)
