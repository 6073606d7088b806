"""Work that the processes of a run divide among themselves, and that differs in length."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, parse_flag_from_env

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_across_processes(
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    """Each process works on a stretch of the items, and gets all the results, in order."""
    with PartialState().split_between_processes(list(items)) as own, together():
        results = work(own) if own else []
    return gather_object(results)


@contextmanager
def together() -> Iterator[None]:
    """All processes start and end the block at once. NCCL's own limit on a wait is ten minutes."""
    if not torch.distributed.is_initialized():
        yield
        return
    group = torch.distributed.new_group(timeout=timedelta(days=7))
    torch.distributed.barrier(group)
    yield
    torch.distributed.barrier(group)
    torch.distributed.destroy_process_group(group)


def will_shard() -> bool:
    """Whether the launcher asked for weights to be divided among the processes."""
    return any(parse_flag_from_env(f"ACCELERATE_USE_{each}") for each in ("FSDP", "DEEPSPEED"))


@contextmanager
def in_step(model: Any) -> Iterator[None]:
    """Each pass of a sharded model needs every process, so one that is done makes idle passes."""
    if not (torch.distributed.is_initialized() and any(map(_is_sharded, model.modules()))):
        yield
        return

    def anyone_works(self_works: bool) -> bool:
        count = torch.tensor(int(self_works), device=model.device)
        torch.distributed.all_reduce(count)
        return bool(count)

    def announce(*_: Any) -> None:
        anyone_works(True)

    decoder = model.get_decoder()  # An encoder runs once a batch, which is in step already.
    with decoder.register_forward_pre_hook(announce):
        yield
    token = torch.zeros(1, 1, dtype=torch.long, device=model.device)
    with torch.no_grad():
        while anyone_works(False):
            decoder(input_ids=token, use_cache=False)


def _is_sharded(module: torch.nn.Module) -> bool:
    from torch.distributed.fsdp import FSDPModule, FullyShardedDataParallel

    return isinstance(module, FSDPModule | FullyShardedDataParallel)
