"""Pooling a sequence by attention."""

from torch import Tensor, nn


class Attention(nn.Module):
    """Weights softmax(v · tanh(W h)); a plain mean unless `attends`. An empty row gives zeros."""

    def __init__(self, width: int, attends: bool) -> None:
        super().__init__()
        layers = nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False)
        self.score = nn.Sequential(*layers) if attends else None

    def forward(self, states: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """A state for each `present` of [rows, length] to [rows, width], and the weights."""
        own = states.new_zeros(len(states)) if self.score is None else self.score(states)[:, 0]
        weights = states.new_full(present.shape, -1e9).masked_scatter(present, own).softmax(1)
        rows = present.nonzero()[:, 0]
        pooled = states.new_zeros(len(present), states.shape[1])
        return pooled.index_add(0, rows, weights[present][:, None] * states), weights * present
