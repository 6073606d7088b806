"""What `train --dry-run` prints."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wellspoken.training.profiler import Estimate


def estimate_lines(estimate: "Estimate") -> list[str]:
    rows = {}
    if estimate.tokens is not None:
        rows["Tokens"] = f"{estimate.tokens:,} an epoch, of which {estimate.reply_tokens:,} train"
    if estimate.seconds is not None and estimate.peak_memory is not None:
        rows["Updates"] = ", ".join(f"{n:,} ({stage})" for stage, n in estimate.updates.items())
        rows["Time"] = f"about {_duration(estimate.seconds)}"
        rows["Peak memory"] = f"about {_gigabytes(estimate.peak_memory)}"
    if estimate.weights is not None:
        rows["Weights"] = f"{_gigabytes(estimate.weights)}, with gradients and optimiser state"
    lines = [f"{name + ':':13}{value}" for name, value in rows.items()]
    verdict = "fits" if estimate.fits else "does not fit"
    lines.append(f"It {verdict} this device's {_gigabytes(estimate.available)}.")
    if estimate.savings:
        lines.append("For less memory:")
    for flags, saved in estimate.savings.items():
        lines.append(f"  {flags}" + (f"  (saves {_gigabytes(saved)})" if saved else ""))
    return lines


def _gigabytes(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e8 else f"{count / 1e6:.0f} MB"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.1f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
