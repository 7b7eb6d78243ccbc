"""Time and memory of reading API v1.1 JSON Lines, beside `pandas.read_json(lines=True)`.

    python benchmarks/reading.py SAMPLE.jsonl [--megabytes 250 1000]

The sample's tweets are repeated, each with a new id, to fill a temporary file of each size.
Each reader runs in a new process, and its time includes its imports. Linux and macOS only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

READERS = {
    "commtopic": "from commtopic import read_posts; posts = read_posts(path)",
    "pandas": "import pandas; posts = pandas.read_json(path, lines=True)",
}


def write_copies(sample: Path, path: Path, megabytes: int) -> int:
    """Fill a file with the sample's tweets, and count them."""
    tweets = [json.loads(line) for line in sample.read_bytes().splitlines() if line.strip()]
    count = 0
    with path.open("w", encoding="ascii") as file:
        for count, tweet in enumerate(cycle(tweets), 1):
            id_ = 10**18 + count
            file.write(json.dumps(tweet | {"id": id_, "id_str": str(id_)}) + "\n")
            if count % 1000 == 0 and file.tell() >= megabytes * 10**6:
                break
    return count


def measure(reader: str, path: Path, count: int) -> tuple[float, float]:
    """The seconds and the peak megabytes of a process that reads the file."""
    script = f"import sys; path = sys.argv[1]; {READERS[reader]}; assert len(posts) == {count}"
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", script, path])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{reader} failed; it may have run out of memory")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * bytes_per_unit / 10**6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path, help="some v1.1 tweets, one on each line")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[250, 1000])
    parser.add_argument("--readers", nargs="+", choices=READERS, default=list(READERS))
    options = parser.parse_args()
    print("| File | Tweets | Reader | Seconds | Peak memory |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tweets.jsonl")
        for size in options.megabytes:
            count = write_copies(options.sample, path, size)
            for reader in options.readers:
                seconds, memory = measure(reader, path, count)
                print(f"| {size:,} MB | {count:,} | {reader} | {seconds:.1f} | {memory:,.0f} MB |")


if __name__ == "__main__":
    main()
