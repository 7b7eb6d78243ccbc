"""Every check and benchmark that needs a GPU, each beside its target.

    python benchmarks/gpu.py FOLDER

Both tools use the GPU by default, so these are the runs of fit.py and scale.py, made on one.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from fit import check_result, from_file, from_sample
from harness import FOUR_CORPORA, in_new_process, markdown, run_command, stage_table
from scale import measure
from synthetic import write_tweets


def name_of_gpu():
    import torch

    return {"gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None}


def nmi_on(device, file):
    with tempfile.TemporaryDirectory() as out:
        in_new_process(run_command, arguments=["fit", file, "--out", out, "--device", device])
        return in_new_process(check_result, out=out)["checks"]["nmi"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of labelled Parquet corpora")
    folder = parser.parse_args().folder
    if not (gpu := in_new_process(name_of_gpu)["gpu"]):
        sys.exit("PyTorch finds no CUDA GPU here")
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-m", "gpu"], cwd=Path(__file__).parents[1]
    )

    files = [str(folder / f"{corpus}.parquet") for corpus in FOUR_CORPORA]
    from_sample(files[0], 4200)
    real = from_file(files[0])
    with tempfile.TemporaryDirectory() as scratch:
        in_new_process(write_tweets, n=1_000_000, file=(file := f"{scratch}/tweets.parquet"))
        million = measure("CommunityTopic", file)
    ratio = real["theirs"]["seconds"] / real["ours"]["seconds"]
    loss = mean(nmi_on("cpu", file) - nmi_on("cuda", file) for file in files)

    checks = [
        ("Tests that fail", "none", "some" if tests.returncode else "none", not tests.returncode),
        ("Times BERTopic's speed on twitterchive", "10 or more", ratio, ratio >= 10),
        ("Seconds for a million", "60 on an H100", million["seconds"], million["seconds"] <= 60),
        ("Mean NMI below the CPU's", "0.01 at most", loss, loss <= 0.01),
    ]
    stages = stage_table({"twitterchive": real["ours"], "A million": million})
    rows = [dict(zip((gpu, "Target", "Measured", "Met"), check, strict=True)) for check in checks]
    print(markdown(rows), markdown(stages), sep="\n\n")
    sys.exit(not all(met for *_, met in checks))


if __name__ == "__main__":
    main()
