"""What writes the drafts: the shared batch with its caches, or llama.cpp's server."""

import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.request import urlopen

import openai
import pytest
import toy

import wellspoken
from wellspoken import Decoding, InputError
from wellspoken.data import Message, Prompt
from wellspoken.generation.engine import Sampler
from wellspoken.models.kernels.attention import try_packing
from wellspoken.serving.scheduler import BatchingSampler
from wellspoken.serving.sharing import Ticket


@pytest.mark.parametrize(
    ("family", "options"),
    [("llama", {"no_repeat_ngram": 2}), ("llama", {"beams": 2}), ("soft-capped", {}), ("t5", {})],
)
def test_requests_of_several_drafts_share_passes_and_get_their_own_tokens(family, options):
    model, renderer, passes = toy.model(family).eval(), toy.renderer(family), []
    try_packing(model)
    decoding = Decoding(max_new_tokens=12, **options)
    jobs = [[[5, 9 + n, *[20] * n], [5, 40 + n]] for n in range(8)]
    expected = [Sampler(model, renderer).sample(job, decoding) for job in jobs]

    def sample(job):
        with sampler.turn(Ticket()):
            return sampler.sample(job, decoding)

    def count(*_):
        is_first = not passes and "beams" not in options
        while is_first and len(sampler._waiting) + len(sampler._running) < len(jobs):
            time.sleep(0.01)
        passes.append(1)

    with closing(BatchingSampler(model, renderer)) as sampler, ThreadPoolExecutor(8) as pool:
        model.register_forward_pre_hook(count)
        assert list(pool.map(sample, jobs)) == expected
    assert len(passes) <= 2 * 12 or "beams" in options


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp")
def test_llama_server_writes_the_drafts(open_desk, desk_run, tmp_path):
    file = wellspoken.export(desk_run, "gguf", out=tmp_path / "gguf") / "model.gguf"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1"
    with subprocess.Popen(["llama-server", "-m", file, "--port", str(port), "-t", "1"]) as process:
        try:
            while process.poll() is None and not is_healthy(port):
                time.sleep(0.05)
            desk = open_desk(backend=url)
            asked, answered = zip(*map(toy.exchange, toy.FACTS), strict=True)
            with ThreadPoolExecutor(6) as pool:
                assert tuple(pool.map(desk.say, asked)) == answered
            pieces = [
                each.choices[0].delta.content or "" for each in desk.ask(asked[0], stream=True)
            ]
            assert "".join(pieces) == answered[0] and len(pieces) > 3
            assert desk.ask(asked[0], max_tokens=2).choices[0].finish_reason == "length"
            assert desk.model.sampler.model.device.type == "meta"
            with desk.model.sampler.turn(Ticket()):
                prompts = [Prompt((Message("user", "hm"),))] * 6
                drafts = desk.model.complete(prompts, Decoding(temperature=1.5, top_k=20))
            assert len({each.text for each in drafts}) > 1

            other = shutil.copytree(desk_run, tmp_path / "other")
            (tokenizer := toy.tokenizer()).add_tokens(["help"])
            tokenizer.save_pretrained(other / "model")
            with pytest.raises(InputError, match="another vocabulary"):
                open_desk(other, backend=url)
        finally:
            process.kill()
    desk.model.sampler._backend._client.max_retries = 0
    with pytest.raises(openai.InternalServerError, match=r"502.*cannot be reached"):
        desk.ask(asked[0])


def is_healthy(port):
    try:
        with urlopen(f"http://127.0.0.1:{port}/health"):
            return True
    except OSError:
        return False
