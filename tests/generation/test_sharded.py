"""Two processes of a sharded model write replies of different lengths. Also their script."""

import subprocess
import sys
import time
from pathlib import Path

import pytest


@pytest.mark.slow
def test_processes_of_a_sharded_model_stay_in_step():
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--nproc-per-node",
        "2",
    ]
    subprocess.run([*launch, __file__], check=True, timeout=200)


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from datetime import timedelta

    import torch
    import toy
    from torch.distributed.fsdp import fully_shard

    from wellspoken import Decoding
    from wellspoken.generation.engine import Sampler
    from wellspoken.models.distributed import together

    torch.distributed.init_process_group("gloo", timeout=timedelta(seconds=60))
    model, renderer = toy.model("llama"), toy.renderer()
    decoding = Decoding(max_new_tokens=2 + 5 * torch.distributed.get_rank())
    expected = Sampler(toy.model("llama"), renderer).sample([[7, 8]], decoding)
    for part in (*model.model.layers, model):
        fully_shard(part, mesh=torch.distributed.init_device_mesh("cpu", (2,)))
    assert Sampler(model, renderer).sample([[7, 8]], decoding) == expected
    # One process may work alone for longer than the others would wait in training.
    with together():
        torch.distributed.distributed_c10d._set_pg_timeout(timedelta(seconds=1))
        time.sleep(2 * torch.distributed.get_rank())
    torch.distributed.destroy_process_group()
