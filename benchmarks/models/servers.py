"""Does a run give the same greedy replies elsewhere? Prints a row for each place asked for.

    python benchmarks/models/servers.py RUN DATA llama.cpp ollama peft [--quantize q4_k_m]

`llama-server` and `ollama` must be on the PATH. Each listens on this machine only.
"""

import argparse
import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import wellspoken
from wellspoken import Decoding

PROMPTS, DECODING = 20, Decoding(max_new_tokens=100)


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@contextmanager
def serving(command, port, environment=None):
    url = f"http://127.0.0.1:{port}/v1"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **quiet) as process:
        try:
            while process.poll() is None:
                try:
                    urlopen(f"{url}/models").close()
                    break
                except OSError:
                    time.sleep(0.2)
            yield url
        finally:
            process.terminate()


def replies(system, data):
    slow = wellspoken.ServerOptions(timeout=900)
    written = wellspoken.generate(system, data, sample=PROMPTS, decoding=DECODING, server=slow)
    return [(each.reply, each.cut_off) for each in written]


def llama_cpp(options, folder):
    port = free_port()
    command = ["llama-server", "-m", folder / "model.gguf", "--port", str(port), "--threads", "1"]
    with serving(command, port) as url:
        return replies(url, options.data)


def ollama(options, folder):
    port = free_port()
    own = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1", "HOME": str(folder)}
    with (folder / "Modelfile").open("a") as file:
        file.write("PARAMETER num_thread 1\n")
    with serving(["ollama", "serve"], port, os.environ | own) as url:
        create = ["ollama", "create", "trial", "-f", folder / "Modelfile"]
        subprocess.run(create, env=os.environ | own, check=True, capture_output=True)
        return replies(f"{url}#trial", options.data)


def peft(options, prompts):
    import torch
    from peft import AutoPeftModelForCausalLM
    from transformers import AutoTokenizer

    folder = options.run / "adapter"
    model = AutoPeftModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer, written = AutoTokenizer.from_pretrained(folder), []
    for messages in prompts:
        given = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        new = model.generate(**given, max_new_tokens=DECODING.max_new_tokens, do_sample=False)
        new = new[0, given["input_ids"].shape[1] :]
        text = tokenizer.decode(new, skip_special_tokens=True).strip()
        written.append((text, int(new[-1]) != tokenizer.eos_token_id))
    return written


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("places", nargs="+", choices=["llama.cpp", "ollama", "peft"])
    parser.add_argument("--quantize")
    options = parser.parse_args()
    exact = {"sample": PROMPTS, "decoding": DECODING, "precision": "float32"}
    ours = wellspoken.generate(options.run, options.data, **exact)
    for place in options.places:
        with tempfile.TemporaryDirectory() as scratch:
            if place == "peft":
                theirs = peft(options, [[m.as_dict() for m in each.messages] for each in ours])
            else:
                folder = wellspoken.export(options.run, "gguf", scratch, quantize=options.quantize)
                theirs = {"llama.cpp": llama_cpp, "ollama": ollama}[place](options, folder)
        row = {"run": options.run.name, "place": place, "quantize": options.quantize}
        row["prompts"] = len(ours)
        row["same"] = sum(a.reply == text for a, (text, _) in zip(ours, theirs, strict=True))
        row["stopped"] = {"ours": sum(not each.cut_off for each in ours)}
        row["stopped"]["theirs"] = sum(not is_cut for _, is_cut in theirs)
        print(json.dumps(row), flush=True)
