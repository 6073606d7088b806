import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from wellspoken.models.kernels.int8_scorer import Int8Scorer, scores_in_int8


@torch.no_grad()
def test_it_gives_nearly_the_models_own_log_probs_whatever_the_pairs_share():
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "vocab_size": 50}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(**shape, **heads, initializer_range=0.15)).eval()
    if not scores_in_int8(model):
        pytest.skip("This processor has no bfloat16.")
    for name, weight in model.named_parameters():
        if "norm" in name:
            weight.uniform_(0.5, 1.5)
    # A shared prompt, a pair that opens another, one token, and more logits than are held at once.
    prompts = [[1, 2, 3], [1, 2, 3], [1, 2], [9], [4, 4, 8, 7]]
    replies = [[4, 5, 6], [7, 8], [3, 4], [5], torch.randint(50, (140,)).tolist()]

    expected = []
    for prompt, reply in zip(prompts, replies, strict=True):
        logits = model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
        expected.append(logits.log_softmax(1)[range(len(reply)), reply])
    errors = (Int8Scorer(model).log_probs(prompts, replies) - torch.cat(expected)).abs()
    assert torch.cat(expected).std() > 1
    assert errors.mean() < 0.08
    assert errors.max() < 0.6
