"""GGUF files, read back by `transformers`, and by llama.cpp where it is installed."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import Request, urlopen

import families
import gguf
import pytest
import sentencepiece
import torch
import toy
from torch.testing import assert_close
from transformers import AutoModelForCausalLM, AutoTokenizer

import wellspoken
from wellspoken import InputError
from wellspoken.rendering.template_patches import extend_template

_LLAMA_3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
_LLAMA_3 |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
_GEMMA_3 = {"num_hidden_layers": 6, "layer_types": None, "query_pre_attn_scalar": 32}
CHANGES = {
    "llama-3": {"rope_parameters": _LLAMA_3},
    "mistral": {"sliding_window": None},
    "qwen-2.5": {},
    "qwen-3": {},
    "gemma-2": {"tie_word_embeddings": True, "query_pre_attn_scalar": 32},
    "gemma-3": _GEMMA_3,
}
CHAT = toy.messages("how is the dog", "barks", "and the cat")


@pytest.mark.parametrize("family", ["mistral", "qwen-2.5"])
def test_transformers_reads_the_same_model_from_it(family, tmp_path):
    source = families.save(family, tmp_path / "source", **CHANGES[family])
    folder = wellspoken.export(source, "gguf")

    again = AutoModelForCausalLM.from_pretrained(folder, gguf_file="model.gguf")

    tokens = torch.arange(5, 45)[None]
    expected = families.model(family, **CHANGES[family])(tokens).logits
    assert_close(again(tokens).logits, expected, atol=1e-4, rtol=1e-4)


def test_quantised_weights_are_near_and_the_stop_token_is_the_templates(toy_run, tmp_path):
    files = [
        gguf.GGUFReader(wellspoken.export(toy_run, "gguf", tmp_path / k, quantize=k) / "model.gguf")
        for k in ("f32", "Q4_0")
    ]
    whole, small = ({t.name: t for t in f.tensors}["blk.0.ffn_up.weight"] for f in files)
    assert small.n_bytes == whole.n_bytes * 4.5 / 32
    error = gguf.dequantize(small.data, small.tensor_type) - whole.data
    assert 0 < error.std() < 0.1 * whole.data.std()
    stop = files[1].get_field("tokenizer.ggml.eos_token_id").contents()
    assert AutoTokenizer.from_pretrained(toy_run / "model").decode(stop) == "<|end|>"


def test_the_modelfile_holds_the_templates_own_markers(toy_run, tmp_path):
    text = (wellspoken.export(toy_run, "gguf", tmp_path) / "Modelfile").read_text()
    assert text.startswith("FROM ./model.gguf\n") and 'PARAMETER stop "<|end|>"' in text
    assert '{{- "<|end|>\\n<|assistant|>" }}\n{{- end }}"""' in text
    assert "<s>" not in text  # Ollama adds the start token by itself.


def test_an_unknown_family_is_sent_to_llama_cpps_converter(toy_files, tmp_path):
    with pytest.raises(InputError, match=r"a gpt2 model.*convert_hf_to_gguf"):
        wellspoken.export(toy_files.model("gpt2"), "gguf", tmp_path / "out")
    assert not any(tmp_path.iterdir())


def with_sentencepiece(folder, template):
    """As Gemma and Mistral have it."""
    for file in folder.glob("tokenizer*"):
        file.unlink()
    texts = [m["content"] for row in toy.records(200) for m in row["messages"]]
    with (folder / "tokenizer.model").open("wb") as file:
        options = {"model_type": "bpe", "vocab_size": 380, "byte_fallback": True, "minloglevel": 2}
        options |= {"user_defined_symbols": ["<start_of_turn>", "<end_of_turn>", "▁▁▁"]}
        options |= {"add_dummy_prefix": False, "normalization_rule_name": "identity", "pad_id": 3}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts), model_writer=file, **options
        )
    options = {"tokenizer_class": "GemmaTokenizer", "bos_token": "<s>", "eos_token": "</s>"}
    options |= {"add_bos_token": True, "chat_template": families.template(template)}
    options |= {"added_tokens_decoder": {"6": {"content": "▁▁▁", "special": False}}}
    (folder / "tokenizer_config.json").write_text(json.dumps(options))


@contextmanager
def running(command, ready, **environment):
    """A server on the port that `command` or `environment` calls PORT, as a function that posts."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def post(path, **body):
        request = Request(f"http://127.0.0.1:{port}/{path}", json.dumps(body).encode())
        request.add_header("Content-Type", "application/json")
        with urlopen(request) as response:
            return json.load(response)

    command = [str(port) if each == "PORT" else each for each in command]
    environment = {name: text.replace("PORT", str(port)) for name, text in environment.items()}
    with subprocess.Popen(command, env=os.environ | environment) as process:
        try:
            while process.poll() is None:
                try:
                    urlopen(f"http://127.0.0.1:{port}/{ready}").close()
                    break
                except OSError:
                    time.sleep(0.05)
            yield post, os.environ | environment
        finally:
            process.terminate()


def llama_server(file):
    exact = ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]
    return running(
        ["llama-server", "-m", file, "--port", "PORT", "--threads", "1", *exact], "health"
    )


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp")
@pytest.mark.parametrize("family", CHANGES)
def test_llama_cpp_builds_the_same_prompt_and_gives_the_same_probabilities(family, tmp_path):
    source = families.save(family, tmp_path / "source", **CHANGES[family])
    if "gemma" in family:
        with_sentencepiece(source, families.FAMILIES[family].template)
    tokenizer = AutoTokenizer.from_pretrained(source)
    given = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True)["input_ids"]
    logits = families.model(family, **CHANGES[family])(torch.tensor([given])).logits[0, -1]
    expected = logits.log_softmax(0).topk(5)

    with llama_server(wellspoken.export(source, "gguf") / "model.gguf") as (post, _):
        dated = {"chat_template_kwargs": {"date_string": "26 Jul 2024"}}  # Llama's own default.
        text = post("apply-template", messages=CHAT, **dated)["prompt"]
        assert post("tokenize", content=text, add_special=True)["tokens"] == given
        if "gemma" in family:
            assert post("detokenize", tokens=[6])["content"] == "   "
        # The server refuses to answer with half a character.
        answer = post("completion", prompt=given, n_predict=1, n_probs=5, grammar='root ::= "a"')
    found = answer["completion_probabilities"][0]["top_logprobs"]
    assert [each["id"] for each in found] == expected.indices.tolist()
    assert [each["logprob"] for each in found] == pytest.approx(expected.values.tolist(), abs=0.01)


# As Mistral v0.3's, which has the system text in the last message.
SYSTEM_LAST = (
    "{{ bos_token }}{% for m in messages if m.role != 'system' %}<|{{ m.role }}|>"
    "{{ messages[0].content + '\n\n' if loop.last and messages[0].role == 'system' }}"
    "{{ m.content }}<|end|>{% endfor %}{{ '<|assistant|>' if add_generation_prompt }}"
)
RULES = [{"role": "system", "content": "bark"}]


def exported_with(template, system, folder):
    """The folder of the GGUF file, and what the Jinja writes after the start token."""
    source, tokenizer = families.save("llama-3", folder / "source"), toy.tokenizer(template)
    extend_template(tokenizer, [], system)
    tokenizer.save_pretrained(source)

    def prompt(chat):
        text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        return text.removeprefix("<s>")

    return wellspoken.export(source, "gguf"), prompt


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp")
def test_llama_cpp_keeps_the_runs_system_text_and_takes_content_in_parts(tmp_path):
    folder, prompt = exported_with(families.template("gemma"), "purr", tmp_path)
    parts = [m | {"content": [{"type": "text", "text": m["content"]}]} for m in RULES + CHAT]
    with llama_server(folder / "model.gguf") as (post, _):
        for sent, meant in ((CHAT, CHAT), (RULES + CHAT, RULES + CHAT), (parts, RULES + CHAT)):
            assert post("apply-template", messages=sent)["prompt"] == prompt(meant)


def test_the_modelfile_has_the_system_text_in_the_last_turn_and_no_fixed_date(tmp_path):
    folder, _ = exported_with("{{ strftime_now('%d %b %Y') }}" + SYSTEM_LAST, None, tmp_path)
    text = (folder / "Modelfile").read_text()
    assert ["$last" in line for line in text.splitlines() if "$.System" in line] == [True, True]
    assert "currentDate" in text and time.strftime("%Y") not in text


@pytest.mark.skipif(not shutil.which("ollama"), reason="needs Ollama")
@pytest.mark.parametrize("system", [None, 'Say "purr".'])
@pytest.mark.parametrize("template", [SYSTEM_LAST, "llama3_2"], ids=["mistral", "llama"])
def test_ollama_builds_the_jinjas_prompt_on_one_turn_and_three(template, system, tmp_path):
    source = template if template == SYSTEM_LAST else families.template(template)
    folder, prompt = exported_with(source, system, tmp_path)
    own = {"OLLAMA_HOST": "127.0.0.1:PORT", "OLLAMA_NO_CLOUD": "1", "HOME": str(tmp_path)}
    with running(["ollama", "serve"], "api/version", **own) as (post, environment):
        subprocess.run(["ollama", "create", "toy"], cwd=folder, env=environment, check=True)
        for chat in (CHAT[:1], CHAT, RULES + CHAT[:1], RULES + CHAT + CHAT[1:]):
            answer = post("api/chat", model="toy", messages=chat, _debug_render_only=True)
            assert answer["_debug_info"]["rendered_template"] == prompt(chat)
