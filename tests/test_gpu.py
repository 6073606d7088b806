"""The same code on a GPU, with bfloat16 and fused attention."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import toy
from steps import WITHOUT_WAITS, last_stages_step
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import cosine_similarity
from torch.testing import assert_close

import wellspoken
from wellspoken.generation.engine import Sampler
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.attention import attend, ragged_attention
from wellspoken.models.kernels.cross_entropy import Shift, plain_token_loss, token_loss
from wellspoken.models.kernels.packing import Packing
from wellspoken.rendering.batch import collate, padded
from wellspoken.rendering.examples import render

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def assert_knows_the_toy_facts(run):
    model = wellspoken.load(run)
    for question, answer in map(toy.exchange, toy.FACTS):
        assert model.reply(question) == answer


def batch_for(family):
    chats = toy.conversations(toy.records(6))
    return collate(render(chats, toy.renderer(family), 128).examples)


@pytest.mark.parametrize("family", ["llama", "gpt2", "t5", "blenderbot", "hred"])
def test_the_fast_path_in_bfloat16_matches_the_reference_on_the_cpu(family):
    # The odd vocabulary size makes the output layer need padding.
    backbone, batch = Backbone(toy.model(family, vocabulary_size=403)), batch_for(family)
    vectors = 0.1 * torch.randn(len(batch.row), backbone.width)

    def loss_and_gradient(loss_of, device):
        backbone.to(device).zero_grad()
        backbone.fused = device == "cuda"
        here = batch.to(device)
        with torch.autocast("cuda", torch.bfloat16):
            shift = Shift(vectors.to(device), here.reply)
            loss = loss_of(backbone, backbone(here).tokens, here.targets, shift)
        loss.total.backward()
        gradients = [w.grad.flatten().cpu() for w in backbone.parameters() if w.grad is not None]
        return loss.total.item(), torch.cat(gradients)

    exact, fast = loss_and_gradient(plain_token_loss, "cpu"), loss_and_gradient(token_loss, "cuda")
    assert fast[0] == pytest.approx(exact[0], rel=5e-3)
    assert cosine_similarity(fast[1], exact[1], dim=0) > 0.999


def test_a_padded_batch_runs_on_flash_attention_alone():
    backbone, batch = Backbone(toy.model("llama").cuda()), batch_for("llama").to("cuda")
    with torch.autocast("cuda", torch.bfloat16), sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        assert backbone(batch).tokens.isfinite().all()


def test_the_kernel_for_rows_of_unlike_length_gives_the_cpus_attention_and_gradient():
    opening = list(range(130))
    packing = Packing.of(padded([[*opening, 1], [*opening, *[2] * 110], [*opening[:7], 999], [5]]))
    inputs = [torch.randn(len(packing.tokens), heads, 64) for heads in (4, 2, 2)]
    slope = torch.randn_like(inputs[0])

    def output_and_gradients(attention, device, dtype):
        here = [each.to(device, dtype).detach().requires_grad_() for each in inputs]
        output = attention(*here, packing.to(device))
        slopes = torch.autograd.grad(output, here, slope.to(output))
        return [each.float().cpu() for each in (output, *slopes)]

    found = output_and_gradients(ragged_attention, "cuda", torch.bfloat16)
    assert_close(found, output_and_gradients(attend, "cpu", torch.float32), atol=0.1, rtol=0.05)


@pytest.mark.parametrize("objective", WITHOUT_WAITS)
def test_a_step_never_waits_for_the_gpu(objective):
    step = last_stages_step(objective, torch.device("cuda"))
    with torch.autocast("cuda", torch.bfloat16):
        step()  # The first tries out the kernel.
        torch.cuda.set_sync_debug_mode("error")
        try:
            gradients = step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert all(each.isfinite().all() for each in gradients)


@pytest.mark.parametrize(
    ("family", "objective"),
    [("llama", "wellspoken"), ("gpt2", "attribute"), ("hred", "unlikelihood")],
)
def test_training_learns(toy_files, tmp_path, family, objective):
    options = {"objective": objective, "max_steps": 300, "precision": "auto"}
    assert_knows_the_toy_facts(toy_files.train(tmp_path / "run", family, **options))


@pytest.mark.parametrize("objective", ["mle", "unlikelihood"])
def test_the_supplied_fsdp_configuration(toy_files, tmp_path, objective):
    configuration = Path(__file__).parents[1] / "recipes/accelerate/fsdp.yaml"
    launch = ["-m", "accelerate.commands.launch", "--config_file", configuration]
    launch += ["--num_processes", str(torch.cuda.device_count())]
    command = toy_files.command(tmp_path / "run", "--max-steps", 300, "--objective", objective)
    subprocess.run([sys.executable, *launch, "-m", "wellspoken", *command], check=True)
    assert_knows_the_toy_facts(tmp_path / "run")


@pytest.mark.parametrize(
    "options", [{"precision": "float16"}, {"precision": "auto", "quantize": "4bit"}]
)
def test_adapters_learn_in_float16_and_on_4_bits(toy_files, toy_run, tmp_path, options):
    options = options | {"objective": "ranked", "lora": True, "max_steps": 30}
    assert_knows_the_toy_facts(toy_files.train(tmp_path / "run", toy_run, **options))


def test_a_long_shared_opening_stays_within_the_budget_of_memory():
    model = Backbone(toy.model("llama").cuda()).model
    model.config.max_position_embeddings = 8192
    prompts = [[5] * 4000 + [6 + n % 300, 6 + n // 300] for n in range(2000)]
    torch.cuda.reset_peak_memory_stats()
    Sampler(model, toy.renderer()).sample(prompts, wellspoken.Decoding(max_new_tokens=4))
    assert torch.cuda.max_memory_allocated() < torch.cuda.get_device_properties().total_memory / 4
