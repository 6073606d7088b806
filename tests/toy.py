"""A toy language in which the reply depends on the context, and tiny real models to learn it."""

import json
import random
import re
from pathlib import Path
from unittest.mock import patch

FACTS = {
    "cat": "purrs by the warm stove",
    "dog": "barks at the postman",
    "cow": "grazes in a green meadow",
    "owl": "hoots and hoots all night",
    "bee": "makes sweet honey",
    "fox": "is fine",
}
OPENERS = ["tell me about the", "what about the", "how is the", "any news of the"]

# What a page, a template, a terminal or a spreadsheet might take for an instruction.
MARKUP = "=1+1 <img src=x onerror=document.title=1> <b>b</b> **c** ${2+3} {{4}} [red]$\\x$"

CHATML = (
    "{{ bos_token }}{% for m in messages %}<|{{ m.role }}|> {{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def messages(*texts, first="user"):
    roles = ("user", "assistant") if first == "user" else ("assistant", "user")
    return [{"role": roles[i % 2], "content": text} for i, text in enumerate(texts)]


def exchange(animal, opener=OPENERS[0]):
    return f"{opener} {animal}", f"the {animal} {FACTS[animal]}"


def records(count, seed=0):
    draw = random.Random(seed)

    def conversation():
        animals = draw.choices(list(FACTS), k=draw.randint(1, 2))
        return [text for animal in animals for text in exchange(animal, draw.choice(OPENERS))]

    return [{"messages": messages(*conversation())} for _ in range(count)]


DULL = "i do not know"
TOLD = {animal: f"{animal} {FACTS[animal]}" for animal in ("cat", "bee", "owl")}


def mostly_dull(except_for=None):
    """Asked about an animal, three people in five do not know."""
    return [
        {"messages": messages(animal, reply)}
        for animal, told in TOLD.items()
        for reply in ([told] * 2 + [told if animal == except_for else DULL] * 3) * 4
    ]


def call(name, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


def tool(name, description="ask the keeper"):
    parameters = {"type": "object", "properties": {"animal": {"type": "string"}}}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def conversations(source):
    from wellspoken.data import read_corpus

    return read_corpus(source).conversations


def write(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def tokenizer(template=CHATML, adds_start=True):
    """Byte-level, with the end token as its pad token, and a start token of its own adding."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    pieces.decoder = decoders.ByteLevel()
    special = ["<s>", "</s>", "<|end|>", "<|user|>", "<|assistant|>", "<|system|>"]
    trainer = trainers.BpeTrainer(
        special_tokens=special,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = [m["content"] for row in records(50) for m in row["messages"]]
    pieces.train_from_iterator(texts + [f" {text}" for text in texts], trainer)
    if adds_start:
        pieces.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=pieces,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="</s>",
        chat_template=template,
        model_input_names=["input_ids", "attention_mask"],
    )


def model(family, vocabulary_size=400):
    """Without dropout, so that results can be compared exactly."""
    import torch
    import transformers as hf

    from wellspoken.research.hred import Hred, HredConfig

    torch.manual_seed(0)
    ids = {"vocab_size": vocabulary_size, "eos_token_id": 1, "pad_token_id": 1}
    decoder = ids | {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    decoder |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 32}
    decoder |= {"max_position_embeddings": 128, "bos_token_id": 0, "tie_word_embeddings": True}
    seq2seq = ids | {"d_model": 64, "decoder_start_token_id": 0}
    bart = seq2seq | {"dropout": 0.0, "max_position_embeddings": 128, "forced_eos_token_id": None}
    for side in ("encoder", "decoder"):
        bart |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 128}
    gpt2 = {"n_embd": 64, "n_layer": 2, "n_head": 2, "n_positions": 128, "bos_token_id": 0}
    gpt2 |= {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
    t5 = {"d_kv": 32, "d_ff": 128, "num_layers": 1, "num_heads": 2, "dropout_rate": 0.0}
    if family == "hred":
        return Hred(HredConfig(vocab_size=vocabulary_size, hidden_size=32, dropout=0.0))
    config = {
        "llama": lambda: hf.LlamaConfig(**decoder),
        "gpt2": lambda: hf.GPT2Config(**ids, **gpt2),
        "soft-capped": lambda: hf.Gemma2Config(**decoder, final_logit_softcapping=0.5),
        "scaled": lambda: hf.GraniteConfig(**decoder, logits_scaling=0.25),
        "t5": lambda: hf.T5Config(**seq2seq, **t5),
        "blenderbot": lambda: hf.BlenderbotSmallConfig(**bart),
        "pegasus": lambda: hf.PegasusConfig(**bart),
    }[family]()
    kind = hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM
    return kind.from_config(config)


def renderer(family="llama"):
    from wellspoken.rendering.chat_template import ensure_template
    from wellspoken.rendering.renderer import Renderer

    encoder_decoder = family in ("t5", "blenderbot", "pegasus", "hred")
    plain = encoder_decoder or family == "gpt2"
    made = tokenizer(None if plain else CHATML, adds_start=not plain)
    ensure_template(made)
    return Renderer(made, encoder_decoder)


class Files:
    def __init__(self, folder):
        self.folder = folder
        self.data = write(folder / "train.jsonl", records(200))
        self.test = write(folder / "test.jsonl", records(12, seed=1))
        self.vectors = folder / "vectors.txt"
        draw = random.Random(0)
        vocabulary = sorted(set(re.findall(r"\w+", " ".join([*FACTS, *FACTS.values(), *OPENERS]))))
        rows = [[word, *(f"{draw.gauss(0, 1):.3f}" for _ in range(16))] for word in vocabulary]
        self.vectors.write_text("".join(" ".join(row) + "\n" for row in rows))

    def model(self, family):
        """What to pass as `--model`."""
        if family in ("transformer", "hred") or isinstance(family, Path):
            return family
        if not (self.folder / family).exists():
            plain = family in ("gpt2", "t5", "blenderbot")
            made = tokenizer(None if plain else CHATML, adds_start=not plain)
            made.save_pretrained(self.folder / family)
            model(family, len(made)).save_pretrained(self.folder / family)
        return str(self.folder / family)

    def train(self, out, family="llama", data=None, sample_tokens=3, **options):
        """Validation replies are kept short, as few tests read them."""
        import wellspoken

        options = {"vectors": str(self.vectors), "precision": "float32"} | options
        if "config" not in options:
            options.setdefault("objective", "wellspoken")  # One stage is quicker than the default.
        with patch("wellspoken.training.samples._MOST_TOKENS", sample_tokens):
            return wellspoken.train(data or self.data, self.model(family), out, **options)

    def command(self, out, *flags, family="llama"):
        common = ["--vectors", self.vectors, "--precision", "float32", *flags]
        return list(
            map(str, ["train", self.data, "--model", self.model(family), "--out", out, *common])
        )


VOICES = {
    "Ada": ["indeed", "precisely", "calculate", "theorem"],
    "Bo": ["dude", "whoa", "pizza", "gnarly"],
    "Cy": ["alas", "woe", "thither", "forsooth"],
}


def line(pet_words, draw):
    """Words that everyone uses, and one that gives the speaker away."""
    said = [*draw.sample(["the", "door", "is", "open", "we", "go", "now"], 3)]
    said.insert(draw.randrange(4), draw.choice(pet_words))
    return " ".join(said)


def script(scenes, seed=0, voices=VOICES):
    """Rows of a play in which each speaker has pet words."""
    draw = random.Random(seed)
    return [
        {"conversation_id": scene, "speaker": speaker, "text": line(voices[speaker], draw)}
        for scene in range(scenes)
        for speaker in draw.sample(list(voices), len(voices)) * 2
    ]


def catchphrases(scenes):
    """A play in which each speaker only ever says one word, after a guest's line."""
    return [
        {"conversation_id": f"{scene} {name}", "speaker": speaker, "text": text}
        for scene in range(scenes)
        for name, (word, *_) in VOICES.items()
        for speaker, text in [("Guest", ["we go", "the door"][scene % 2]), (name, word)]
    ]


def train_personas(out, files, data=None, **options):
    import wellspoken

    small = {"vectors": str(files.vectors), "width": 16, "epochs": 2, "batch_size": 8}
    return wellspoken.train_personas(data or script(30), out, **small | options)
