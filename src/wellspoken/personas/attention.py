"""Pooling a sequence by attention."""

from torch import Tensor, nn


class Attention(nn.Module):
    """Weights softmax(v · tanh(W h)); a plain mean unless `attends`. An empty row gives zeros."""

    def __init__(self, width: int, attends: bool) -> None:
        super().__init__()
        layers = nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False)
        self.score = nn.Sequential(*layers) if attends else None

    def forward(self, states: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """[rows, length, width] to [rows, width], and the weights."""
        scores = states.new_zeros(present.shape).masked_fill(~present, -1e9)
        if self.score is not None:
            scores = scores.index_put((present,), self.score(states[present])[:, 0])
        weights = scores.softmax(1) * present
        return (weights[:, None] @ states)[:, 0], weights
