"""What a GPU or a launcher would meet, as far as a CPU can show it."""

import pytest
import torch
import toy
from pretend_device import DEVICE, MEMORY, pretend_device
from steps import last_stages_step

import wellspoken
from wellspoken import InputError, TrainingStopped
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import best_device
from wellspoken.models.memory import device_memory
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import render
from wellspoken.training.callbacks import Checkpointer
from wellspoken.training.learner import Learner
from wellspoken.training.mle import Mle
from wellspoken.training.model_factory import ModelFactory
from wellspoken.training.objective import Progress
from wellspoken.training.recipes import make_config


@pytest.fixture
def device(toy_run):  # That run trains on the CPU.
    with pretend_device():
        yield DEVICE


def test_the_pretend_device_refuses_to_mix_in_either_pass(device):
    class Careless(torch.autograd.Function):
        forward = staticmethod(lambda _, values: values.sum())
        backward = staticmethod(lambda _, slope: slope.expand(2) * torch.ones(2))

    there = torch.ones(2, device=device, requires_grad=True)
    assert (there[torch.tensor([0])] * torch.tensor(2.0)).device == device
    for mixing in (lambda: there + torch.ones(2), Careless.apply(there).backward):
        with pytest.raises(RuntimeError, match="two devices"):
            mixing()


@pytest.mark.parametrize(
    "options",
    [{"objective": "ranked"}, {"objective": "mle", "lora": True, "quantize": "4bit"}],
    ids=["all weights", "4 bits"],
)
def test_a_run_trains_resumes_and_replies(
    device, toy_files, toy_run, tmp_path, monkeypatch, options
):
    def save_and_stop(*arguments, **details):
        on_save(*arguments, **details)
        raise TrainingStopped

    on_save, data = Checkpointer.on_save, toy.records(2)
    options = options | {"data": data, "valid": data[:1], "max_steps": 2, "save_steps": 1}
    options |= {"redact": False, "learning_rate": 1e-5}
    with monkeypatch.context() as patched, pytest.raises(TrainingStopped):
        patched.setattr(Checkpointer, "on_save", save_and_stop)
        toy_files.train(tmp_path, toy_run, **options)

    model = wellspoken.load(toy_files.train(tmp_path, toy_run, **options, resume=True))

    question, answer = toy.exchange("fox")
    assert model.reply(question, wellspoken.Decoding(temperature=0.1)) == answer
    assert model._opened.sampler.model.device == device


@pytest.mark.parametrize("objective", ["ranked", "attribute"])
def test_a_last_stages_step_stays_on_its_device(device, objective):
    assert {each.device for each in last_stages_step(objective, device)()} == {device}


def test_frozen_weights_stay_on_the_host_for_fsdp_to_shard(device, toy_files):
    config = make_config(None, {"model": toy_files.model("llama"), "lora": True})
    model = ModelFactory(config, [], [], None).model()
    assert all(weight.is_cpu for weight in model.parameters())


def test_a_variable_keeps_off_the_device_whose_memory_is_not_the_computers(device, monkeypatch):
    assert device_memory(best_device()) == MEMORY
    monkeypatch.setenv("WELLSPOKEN_DEVICE", "cpu")
    assert best_device().type == "cpu"
    monkeypatch.setenv("WELLSPOKEN_DEVICE", "gpu")
    with pytest.raises(InputError, match="Choose from: auto, cpu"):
        best_device()


def test_a_step_with_fsdps_mixed_precision():
    from torch import distributed
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    learner = Learner(Backbone(toy.model("llama")), Mle(), torch.bfloat16)
    batch = collate(render(toy.conversations(toy.records(2)), toy.renderer(), 128).examples)
    expected = learner(batch, Progress(0, 1))["loss"].item()
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        mesh, policy = (
            distributed.init_device_mesh("cpu", (1,)),
            MixedPrecisionPolicy(torch.bfloat16),
        )
        for part in (*learner.backbone.model.model.layers, learner):
            fully_shard(part, mesh=mesh, mp_policy=policy)
        loss = learner(batch, Progress(0, 1))["loss"]
        loss.backward()
    finally:
        distributed.destroy_process_group()
    assert loss.item() == pytest.approx(expected, rel=0.01)
