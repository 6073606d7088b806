"""How metrics are shown to people."""

# A metric that is not listed here is shown under its key.
_LABELS = {
    "replies": "Replies",
    "bleu": "BLEU",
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
_FRACTIONS = {"similarity", "specificity", "repetitiveness", "relatedness"}


def is_metric(name: str) -> bool:
    return name in _LABELS


def label(metric: str) -> str:
    return _LABELS.get(metric, metric.capitalize())


def figure(metric: str, value: float | None, signed: bool = False) -> str:
    decimals = 0 if metric in ("replies", "tool_prompts") else 3 if metric in _FRACTIONS else 2
    return "-" if value is None else f"{value:{'+z' if signed else ''},.{decimals}f}"
