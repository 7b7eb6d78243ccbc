"""The seconds that steering and publishing take, in Python and from the shell.

    python benchmarks/features.py twitterchive.parquet

It uses a random 2,000 and 70,000 of the file's posts, and 700,000 synthetic ones. Every step
starts from the same fit. A command runs in a new process, and its time includes imports and
rewriting all the files. Rows that are already in --results are kept, unless --redo is given.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from stored import Results, add_storing_options, publish

from commtopic import CommunityTopic
from commtopic.datasets import make_tweets

LATER_SHARE = 0.04
CODEBOOK = ["machine learning", "job openings", "travel", "music", "elections"]
BY = "community:2"


def python_steps(model, later, folder):
    """Each step's name, and a function of a copy of the model."""
    sample, topics = model.get_coding_sample(200), np.array(model.topics_)
    codes = dict(zip(sample["Row"], sample["Topic"].replace(2, 1), strict=True))
    return {
        "Rename": lambda m: m.set_topic_labels({3: "Mine"}),
        "Merge": lambda m: m.merge_topics([3, 4]),
        "Split": lambda m: m.split_topic(0),
        "Drop": lambda m: m.delete_topics([5]),
        "Reassign 200 posts": lambda m: m.update_topics(topics=np.append([1] * 200, topics[200:])),
        "Threshold": lambda m: m.merge_similar_topics(0.3),
        "Codebook": lambda m: m.apply_codebook(CODEBOOK),
        "Sample": lambda m: m.get_coding_sample(200),
        "Check and learn": lambda m: (m.get_coding_accuracy(codes), m.learn(codes)),
        "Search": lambda m: (m.find_topics("travel"), m.find_posts("travel")),
        "Update with 4% more": lambda m: m.update(later),
        "Report": lambda m: m.report(folder / "report.html"),
        "Report by two camps": lambda m: m.report(folder / "report.html", by=BY),
        "Anonymous report": lambda m: m.report(folder / "report.html", anonymous=True),
    }


COMMANDS = {
    "Rename": "edit copy --rename 3=Mine",
    "Merge": "edit copy --merge 3,4",
    "Split": "edit copy --split 0",
    "Drop": "edit copy --drop 5",
    "Reassign 200 posts": "edit copy --assign moves.csv",
    "Threshold": "edit copy --threshold 0.3",
    "Codebook": "edit copy --codebook codebook.csv",
    "Sample": "sample copy --out copy/sample.csv",
    "Check and learn": "learn copy check.csv",
    "Search": "search copy travel",
    "Update with 4% more": "update copy later.parquet",
    "Report": "report copy",
    "Report by two camps": f"report copy --by {BY}",
    "Anonymous report": "report copy --anonymous",
}


def time_python(first, later, folder):
    model = CommunityTopic().fit(first)
    model.get_topic_info()
    seconds = {}
    for name, step in python_steps(model, later, folder).items():
        start, changed = time.perf_counter(), copy(model)
        step(changed)
        changed.get_topic_info()  # Labels are made when they are first asked for.
        seconds[name] = time.perf_counter() - start
    return seconds


def time_commands(folder):
    def run(line):
        start = time.perf_counter()
        command = [sys.executable, "-m", "commtopic", *line.split()]
        environment = os.environ | {"COMMTOPIC_CACHE": str(folder / "shell cache")}
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

    run("fit first.parquet --out result")
    run("sample result --out check.csv")
    sample = pd.read_csv(folder / "check.csv")
    sample.assign(code=sample["topic"].replace(2, 1)).to_csv(folder / "check.csv", index=False)
    pd.DataFrame({"row": range(200), "topic": 1}).to_csv(folder / "moves.csv", index=False)
    pd.DataFrame({"name": CODEBOOK}).to_csv(folder / "codebook.csv", index=False)
    seconds = {}
    for name, line in COMMANDS.items():
        shutil.rmtree(folder / "copy", ignore_errors=True)
        shutil.copytree(folder / "result", folder / "copy")
        seconds[name] = run(line)
    return seconds


def measure(posts, n):
    """`n` posts are fitted, and the latest of the others are for the update."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["COMMTOPIC_CACHE"] = str(folder / "python cache")
        first, later = posts[:n], posts[n:]
        first.write_parquet(folder / "first.parquet")
        later.write_parquet(folder / "later.parquet")
        return {"shell": time_commands(folder), "python": time_python(first, later, folder)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 70_000, 700_000])
    add_storing_options(parser, "features")
    options = parser.parse_args()
    results, real = Results(options.results), pl.read_parquet(options.file)
    for n in options.sizes:
        if options.redo or (n, "shell") not in results:
            total = round(n * (1 + LATER_SHARE))
            is_real = total <= len(real)
            posts = real.sample(total, seed=0) if is_real else pl.from_pandas(make_tweets(total))
            for interface, seconds in measure(posts.sort("created_at"), n).items():
                results[n, interface] = seconds
    sizes = sorted({n for n, _ in results})
    rows = [
        {"Step": step}
        | {
            f"{n:,}": f"{results[n, 'python'][step]:.2f} / {results[n, 'shell'][step]:.1f}"
            for n in sizes
        }
        for step in COMMANDS
    ]
    publish({"features": rows}, options.update_docs, page="speed.md")


if __name__ == "__main__":
    main()
