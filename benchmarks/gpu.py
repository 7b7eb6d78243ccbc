"""Every check and benchmark that needs a GPU, each beside its target.

    python benchmarks/gpu.py FOLDER
    python benchmarks/gpu.py --device cpu --posts 500      a trial, on synthetic tweets

For a machine that is offline, fill a folder with --save-weights WEIGHTS on one that is not, copy it
over, and add --weights WEIGHTS. The targets hold for a GPU at the full size; a trial has none.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from fit import commtopic_from_file, from_file, from_sample
from harness import FOUR_CORPORA, find_corpus, in_new_process, markdown, stage_table
from scale import measure
from synthetic import write_tweets

CHECKS = ("tests", "bertopic", "scale", "nmi")


def name_of_gpu():
    import torch

    return {"gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None}


def save_weights(folder):
    """Ours are pinned, and BERTopic asks for the latest."""
    from huggingface_hub import snapshot_download

    from commtopic.embedding import hub

    files = ["*.json", "*.txt", "model.safetensors", hub.QUANTIZED_WEIGHTS]
    for model in (hub.ENGLISH_MODEL, hub.QUANTIZED_MODEL):
        for revision in (hub.REVISIONS[model], None):
            snapshot_download(model, revision=revision, cache_dir=folder, allow_patterns=files)


def run_checks(wanted, files, synthetic, device):
    """Yield each check's name, target, figure, and whether it met the target."""
    if "tests" in wanted:
        command = [sys.executable, "-m", "pytest", "-m", "gpu"]
        failed = subprocess.run(command, cwd=Path(__file__).parents[1]).returncode
        yield "Tests that fail", "none", "some" if failed else "none", not failed
    if "bertopic" in wanted:
        from_sample(files[0], 4200)
        run = from_file(files[0])
        ratio = run["theirs"]["seconds"] / run["ours"]["seconds"]
        print(markdown(stage_table({Path(files[0]).stem: run["ours"]})), end="\n\n")
        yield "Times BERTopic's speed", "20 or more", ratio, ratio >= 20
    if "scale" in wanted:
        run = measure("CommunityTopic", synthetic)
        print(markdown(stage_table({"Synthetic": run})), end="\n\n")
        yield (
            "Seconds for the synthetic posts",
            "30 on an H100",
            run["seconds"],
            run["seconds"] <= 30,
        )
    if "nmi" in wanted:
        nmi = {
            name: mean(commtopic_from_file(file, "--device", name)["nmi"] for file in files)
            for name in {"cpu", device}
        }
        loss = nmi["cpu"] - nmi[device]
        yield "Mean NMI below the CPU's", "0.01 at most", loss, loss <= 0.01


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="labelled Parquet corpora")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--posts", type=int, default=1_000_000, help="how many synthetic tweets")
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("--weights", type=Path, help="use these, and ask the Hub for nothing")
    parser.add_argument("--save-weights", type=Path, help="download the weights, and stop")
    options = parser.parse_args()
    if options.save_weights:
        return save_weights(options.save_weights)
    if options.weights:
        os.environ.update(HF_HUB_CACHE=str(options.weights.resolve()), HF_HUB_OFFLINE="1")
    if is_trial := options.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"], heading = "", "Trial on a CPU"
    elif not (heading := in_new_process(name_of_gpu)["gpu"]):
        sys.exit("PyTorch finds no CUDA GPU here; for a trial, use --device cpu --posts 500")

    with tempfile.TemporaryDirectory() as scratch:
        in_new_process(write_tweets, n=options.posts, file=(synthetic := f"{scratch}/made.parquet"))
        files = [synthetic]
        if options.folder:
            files = [str(find_corpus(options.folder, corpus)) for corpus in FOUR_CORPORA]
        checks = list(run_checks(options.checks, files, synthetic, options.device))
    rows = [{heading: name, "Measured": figure} for name, _, figure, _ in checks]
    if not is_trial:
        rows = [row | {"Target": c[1], "Met": c[3]} for row, c in zip(rows, checks, strict=True)]
    print(markdown(rows))
    return not all(row.get("Met", True) for row in rows)


if __name__ == "__main__":
    sys.exit(main())
