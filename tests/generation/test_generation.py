import json
import subprocess
import sys
from copy import deepcopy

import pytest
import torch
import toy
from transformers import AutoTokenizer

import wellspoken
from wellspoken import Decoding, InputError
from wellspoken.generation.batching import Budget, batches, by_opening
from wellspoken.generation.engine import TokenPicker, decode, discourage_repeats
from wellspoken.generation.prefill import cache_kind
from wellspoken.models.kernels.attention import packs, try_packing
from wellspoken.rendering.batch import NO_TOKEN

PROMPTS = [[5, 9, 200, 31], [7], [300, 301, 302, 303, 304, 305, 1, 8], [44, 1]]
PROMPTS += [[5, 9], [5, 9, 200, 31], [5, 9, 6, 31], [300, 301, 302]]  # Shared openings.


def greedy(model, prompts, stop_tokens, length):
    return decode(model, prompts, length, TokenPicker(Decoding(), stop_tokens, model.device))


@pytest.mark.parametrize("family", ["llama", "gpt2", "soft-capped", "t5", "blenderbot", "hred"])
def test_a_batch_gives_what_transformers_gives_one_by_one(family):
    model = toy.model(family).eval()
    for weight in model.parameters():
        if weight.ndim > 1:
            weight.data.normal_(std=0.2)
    model.get_output_embeddings().weight = torch.nn.Parameter(  # Tied ones repeat their input.
        torch.randn_like(model.get_output_embeddings().weight)
    )
    plain = deepcopy(model)
    try_packing(model)
    assert packs(model) == (family in ("llama", "gpt2"))
    # A stop token that the rows reach at different times.
    free = greedy(model, PROMPTS, [-1], 12)
    stops = [next(t for row in free for t in row if len({[*r, t].index(t) for r in free}) > 1)]

    together = greedy(model, PROMPTS, stops, 12)

    for prompt, reply in zip(PROMPTS, together, strict=True):
        tokens = torch.tensor([prompt])
        alone = plain.generate(
            input_ids=tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=12,
            eos_token_id=stops,
        )
        assert reply == alone[0, 1 if model.config.is_encoder_decoder else len(prompt) :].tolist()
    assert len(set(map(len, together))) > 1


def test_prompts_that_share_an_opening_are_answered_together():
    model = toy.model("llama")
    try_packing(model)
    chats = [[speaker] * 1500 for speaker in (3, 4, 5)]
    prompts = [chat[:length] for length in (10, 1500, 700) for chat in chats]
    assert list(batches(model, prompts, 8, 1, cache_kind(model))) == [
        [0, 6, 3, 1],
        [7, 4, 2, 8],
        [5],
    ]


@pytest.mark.parametrize(
    "options",
    [{}, {"beams": 3}, {"guidance": 1}, {"repetition_penalty": 2, "no_repeat_ngram": 2}],
)
def test_a_batch_equals_one_by_one_with_every_kind_of_decoding(toy_run, toy_files, options):
    model, decoding = wellspoken.load(toy_run), Decoding(**options)
    for each in wellspoken.generate(toy_run, toy_files.test, decoding=decoding, limit=8):
        assert each.reply == model.reply(toy.messages(*each.context), decoding)


@pytest.mark.parametrize("family", ["gpt2", "blenderbot"])
def test_a_chat_that_outgrows_the_positions_loses_its_oldest_turns(toy_files, family, capsys):
    model = wellspoken.load(toy_files.model(family))
    recent = toy.messages(*toy.exchange("cat") * 40, "how is the dog")
    older = toy.messages(*toy.exchange("owl") * 9)
    assert model.reply(older + recent) == model.reply(recent)
    assert "oldest turns first" in capsys.readouterr().err


def test_sampling_follows_its_seed(toy_run, toy_files):
    def sampled(seed):
        decoding = Decoding(temperature=3, top_k=50, top_p=0.95, seed=seed, max_new_tokens=6)
        return wellspoken.generate(toy_run, toy_files.test, decoding=decoding)

    assert sampled(1) == sampled(1) != sampled(2)


def test_penalties_count_context_and_reply_but_not_padding():
    logits, history = torch.tensor([[4.0, -1.0, 2.0, 6.0]]), torch.tensor([[NO_TOKEN, 1, 2, 1]])
    assert discourage_repeats(logits, history, Decoding(repetition_penalty=2)).tolist() == [
        [4.0, -2.0, 1.0, 6.0]
    ]
    banned = discourage_repeats(logits, history, Decoding(no_repeat_ngram=2))
    assert banned.isinf().tolist() == [[False, False, True, False]]


def test_guidance_picks_the_plausible_token_that_the_context_helps_most():
    informed = torch.tensor([[0.6, 0.39, 0.01]]).log()
    bare = torch.tensor([[0.8, 0.2, 1e-9]]).log()
    picker = TokenPicker(Decoding(guidance=1), [], torch.device("cpu"))
    # 0.6 x 0.6 / 0.8 = 0.45 loses to 0.39 x 0.39 / 0.2 = 0.76; the last token is implausible.
    assert picker.pick(torch.tensor([[0]]), informed, bare).tolist() == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_k": 5}, "set a temperature"),
        ({"beams": 2, "guidance": 1}, "does not combine"),
        ({"temperature": float("nan")}, "negative"),
    ],
)
def test_decoding_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Decoding(**options)


SERVE = """
import json, re, sys
sys.modules["wellspoken"] = None  # Any import of it now fails.
from transformers import pipeline
decoder_only, encoder_decoder, chats = json.loads(sys.argv[1])
chat = pipeline("text-generation", decoder_only, max_new_tokens=32)
print(json.dumps([chat(each)[0]["generated_text"][-1]["content"].strip() for each in chats]))
for folder in (decoder_only, encoder_decoder):
    card = open(folder + "/README.md").read()
    exec(re.search("```python(.*?)```", card, re.S)[1].replace("FOLDER", folder))
"""


def test_transformers_alone_answers_from_the_export_as_we_do(toy_files, tmp_path):
    # Half-trained, so that sampling or another prompt format would change the replies.
    runs = [toy_files.train(tmp_path / f, f, max_steps=24) for f in ("gpt2", "transformer")]
    ours = wellspoken.generate(runs[0], toy_files.test, limit=5)
    given = [*(str(run / "model") for run in runs), [toy.messages(*r.context) for r in ours]]

    served = subprocess.run(
        [sys.executable, "-c", SERVE, json.dumps(given)], capture_output=True, text=True, check=True
    )

    from_pipeline, *from_cards = (line.strip() for line in served.stdout.splitlines())
    assert json.loads(from_pipeline) == [each.reply for each in ours]
    assert from_cards == [wellspoken.load(run).reply("Hello!") for run in runs]


def test_the_exported_tokenizer_pads_a_batch_on_the_left(toy_run):
    tokenizer = AutoTokenizer.from_pretrained(toy_run / "model")
    padded = tokenizer.pad({"input_ids": [[5], [6, 7]]})
    assert padded["input_ids"] == [[tokenizer.pad_token_id, 5], [6, 7]]


def test_a_batch_keeps_to_its_budget_of_memory_however_much_its_prompts_share():
    prompts = [[5] * 500 + [number] * 15 for number in range(1024)]
    roomy = Budget(rows=1024, tokens=65536, cached=10**6, spread=10**6)
    assert [len(each) for each in by_opening(prompts, roomy, 40)] == [1024]
    assert max(map(len, by_opening(prompts, roomy._replace(spread=515 * 100), 40))) == 100
    # The opening once, and for each row its own 15 tokens and a reply.
    assert max(map(len, by_opening(prompts, roomy._replace(cached=500 + 55 * 30), 40))) == 30


def test_the_budget_follows_the_size_of_a_tokens_keys_and_values():
    # A gibibyte over 2 layers, keys and values, 1 head of 32 numbers, and 4 bytes.
    assert Budget.of(toy.model("llama")).cached == 2**30 // (2 * 2 * 32 * 4)


def test_a_model_that_batches_change_is_noticed_and_answered_by_its_own_pass(capsys):
    model = toy.model("llama").eval()
    # As a family with a recurrent layer that ignores the mask would.
    model.model.layers[0].mlp.register_forward_hook(lambda _, __, out: 50 * out.cumsum(1))
    try_packing(model)

    together = greedy(model, PROMPTS, [-1], 4)

    assert not packs(model) and "one prompt at a time" in capsys.readouterr().err
    for prompt, reply in zip(PROMPTS, together, strict=True):
        alone = model.generate(
            torch.tensor([prompt]), max_new_tokens=4, use_cache=False, eos_token_id=-1
        )
        assert reply == alone[0, len(prompt) :].tolist()
