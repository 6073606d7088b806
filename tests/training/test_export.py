"""An export is its source model's folder, changed only where training changed it."""

import json
import shutil

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from wellspoken.models.loading import stated_reply_length

SECOND_STOP, KEPT_FILES = 7, ("tokenizer.model", "preprocessor_config.json", "merges.txt")


def read(file):
    return json.loads(file.read_text())


def edit(file, **changes):
    """A key that is given None goes."""
    file.write_text(json.dumps({k: v for k, v in (read(file) | changes).items() if v is not None}))


@pytest.fixture(scope="module")
def source(toy_files, tmp_path_factory):
    """As `transformers` 4 saved a model."""
    folder = shutil.copytree(toy_files.model("llama"), tmp_path_factory.mktemp("old") / "model")
    former = {"rope_theta": 12345.0, "torch_dtype": "bfloat16"}
    edit(folder / "config.json", rope_parameters=None, dtype=None, **former)
    edit(folder / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    edit(folder / "generation_config.json", eos_token_id=[1, SECOND_STOP], _from_model_config=None)
    for name in KEPT_FILES:
        (folder / name).write_text("{}")
    return folder


@pytest.fixture(scope="module", params=[False, True], ids=["full", "lora"])
def exported(toy_files, source, tmp_path_factory, request):
    options = {"objective": "mle", "max_steps": 1, "system": "be kind", "lora": request.param}
    return toy_files.train(tmp_path_factory.mktemp("run"), source, **options) / "model"


def test_the_configuration_keeps_the_keys_that_older_releases_read(source, exported):
    expected = read(source / "config.json") | {"torch_dtype": "float32"}
    assert read(exported / "config.json") == expected
    assert read(exported / "tokenizer_config.json")["tokenizer_class"] == "PreTrainedTokenizerFast"


def test_other_programs_find_their_files_and_the_template_that_trained(source, exported):
    for name in (*KEPT_FILES, "tokenizer.json"):
        assert (exported / name).read_bytes() == (source / name).read_bytes()
    template = read(exported / "tokenizer_config.json")["chat_template"]
    assert "be kind" in template
    assert template == AutoTokenizer.from_pretrained(exported).chat_template


def test_every_stop_token_is_kept_and_only_our_own_replies_are_capped(exported):
    model = AutoModelForCausalLM.from_pretrained(exported)
    options = model.generation_config
    assert {1, SECOND_STOP} <= set(options.eos_token_id)
    assert (options.max_new_tokens, options.max_length) == (None, 128)
    assert stated_reply_length(model) == 32
    assert not options.do_sample and '{"temperature": 0}' in (exported / "README.md").read_text()
