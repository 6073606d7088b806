"""How metrics are shown to people."""

# A metric that is not listed here is shown under its key.
_LABELS = {
    "replies": "Replies",
    "bleu": "BLEU",
    "smoothed_bleu": "Smoothed BLEU",
    "sacrebleu": "sacreBLEU",
    "chrf": "chrF",
    "similarity": "Similarity to reference",
    "dist_1": "Dist-1 %",
    "dist_2": "Dist-2 %",
    "adjusted_distinct": "Adjusted distinct %",
    "length": "Length in words",
    "commonest": "Commonest reply %",
    "ent_1": "Ent-1",
    "ent_2": "Ent-2",
    "repeats": "Repeats a word %",
    "echo": "Echo of context %",
    "in_character": "In character %",
    "content_echo": "Echo of content words %",
    "perplexity": "Perplexity",
    "tool_prompts": "Prompts that need a tool",
    "tool_name": "Right tool %",
    "tool_arguments": "Right tool and arguments %",
    "needless_calls": "Needless tool call %",
}
MEANINGS = {
    "dist_2": "Of the word pairs in all replies, how many are different. Higher is more varied.",
    "commonest": "How many replies are the one that is given most often.",
    "similarity": "How near a reply's meaning is to the person's, from 0 (unrelated) to 1.",
    "chrf": "How much wording a reply shares with the person's, from 0 to 100.",
    "repeats": "How many replies use a meaningful word twice.",
    "echo": "How much of a reply is copied from earlier in its conversation.",
    "length": "The mean number of words in a reply.",
    "specificity": "How rare a reply's words are, from 0 (the commonest) to 1.",
    "repetitiveness": "The share of a reply's meaningful words that it has already used.",
    "relatedness": "How near a reply's meaning is to the message that it answers, from 0 to 1.",
    "informativeness": "How hard a reply's words are to guess, in bits. Nonsense scores high too.",
    "perplexity": "How unlikely a language model finds the wording. Broken text scores high.",
    "in_character": "How many replies the persona model takes for the intended speaker's.",
    "tool_name": "Where the person called a tool, how often the same one was called.",
    "tool_arguments": "The same, with the same arguments too.",
    "needless_calls": "Where the person called no tool, how often one was called.",
}
_FRACTIONS = {"similarity", "specificity", "repetitiveness", "relatedness"}


def is_metric(name: str) -> bool:
    return name in _LABELS


def label(metric: str) -> str:
    return _LABELS.get(metric, metric.replace("_", " ").capitalize())


def figure(metric: str, value: float | None, signed: bool = False) -> str:
    decimals = 0 if metric in ("replies", "tool_prompts") else 3 if metric in _FRACTIONS else 2
    return "-" if value is None else f"{value:{'+z' if signed else ''},.{decimals}f}"
