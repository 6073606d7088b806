"""The default's losses, on bare tensors. Each is a sum, which the trainer divides once an update.

Cross-entropy is fused with the output layer, in `models/kernels/cross_entropy.py`.
"""

from torch import Tensor
from torch.nn.functional import kl_div, logsigmoid


def dpo_loss(
    log_probs: Tensor,
    reference_log_probs: Tensor,
    pair: Tensor,
    sign: Tensor,
    pairs: int,
    beta: float,
) -> tuple[Tensor, Tensor]:
    """Direct preference optimisation (Rafailov et al. 2023), summed over the pairs.

        margin = log p(chosen) / p_ref(chosen) - log p(rejected) / p_ref(rejected)
        loss = -log sigmoid(beta * margin)

    Every tensor is [tokens], over both replies of all pairs. Subtracting token by token loses fewer
    digits than subtracting four long sums.

    Args:
        log_probs: Each token's log probability under the model, in nats.
        reference_log_probs: The same under the frozen reference.
        pair: Which pair the token belongs to, from 0 to `pairs - 1`.
        sign: 1 in a chosen reply, and -1 in a rejected one.
        pairs: How many pairs there are.
        beta: The higher, the sooner a pair counts as learnt.

    Returns:
        The loss, and the margins as [pairs].

    >>> import torch
    >>> log_probs, reference = torch.tensor([-1.0, -3.0]), torch.tensor([-2.0, -2.0])
    >>> dpo_loss(log_probs, reference, torch.tensor([0, 0]), torch.tensor([1, -1]), 1, beta=0.5)
    (tensor(0.3133), tensor([2.]))
    """
    log_ratios = log_probs - reference_log_probs
    margins = log_ratios.new_zeros(pairs).index_add(0, pair, sign * log_ratios)
    return -logsigmoid(beta * margins).sum(), margins


def distillation_loss(log_probs: Tensor, targets: Tensor) -> Tensor:
    """KL(targets || model), summed over the positions (Hinton et al. 2015).

    Both are [positions, candidates], for the same few candidate tokens at each position.

    Args:
        log_probs: The model's log probabilities, normalised over the whole vocabulary.
        targets: The teacher's probabilities, which add up to 1 over the candidates.

    >>> import torch
    >>> distillation_loss(torch.tensor([[0.25, 0.25]]).log(), torch.tensor([[0.5, 0.5]]))
    tensor(0.6931)
    """
    return kl_div(log_probs, targets, reduction="sum")
