"""What the benchmarks share: running a job in a new process, and printing a table."""

import json
import logging
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

FOUR_CORPORA = ("twitterchive", "sciconf", "sports", "stocknet")
SUBJECT_CORPORA = ("congress", "gopdebate", "airline", "policy2016", "tweet89", "banking77")
_CHILD = """
import json, runpy, sys
script, job, arguments, result = sys.argv[1:]
sys.path.insert(0, script.rpartition("/")[0])
value = runpy.run_path(script)[job](**json.loads(arguments))
open(result, "w").write(json.dumps(value))
"""


def find_corpus(folder, name):
    """The Parquet file of this name, in the folder or below it."""
    files = sorted(Path(folder).rglob(f"{name}.parquet"))
    return files[0] if files else sys.exit(f"{folder} has no {name}.parquet")


def in_new_process(job, *, environment=None, **arguments):
    """Call a benchmark's function in a new process with an empty embedding cache.

    Returns the dict that it returns, with the process's `seconds` and peak `megabytes`.
    """
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        script = Path(job.__code__.co_filename).resolve()
        command = [
            sys.executable,
            "-c",
            _CHILD,
            script,
            job.__name__,
            json.dumps(arguments),
            result,
        ]
        environment = os.environ | {"COMMTOPIC_CACHE": folder} | (environment or {})
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"{job.__name__}({arguments}) failed")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return {"seconds": seconds, "megabytes": megabytes} | json.loads(result.read_text())


def run_command(arguments):
    """Run the `commtopic` command here, and return the seconds of each of its stages."""
    from commtopic.cli import main
    from commtopic.progress import log

    stages = Counter()

    def note(record):
        if record.levelno == logging.DEBUG:
            stages[record.args[0]] += record.args[1]
        return record.levelno >= logging.WARNING

    log.setLevel(logging.DEBUG)
    log.addFilter(note)
    sys.argv = ["commtopic", *arguments, *["--quiet"] * (arguments[0] != "inspect")]
    try:
        with redirect_stdout(None):  # Its tables quote real posts.
            main()
    except SystemExit as end:
        if end.code:
            raise
    return {"stages": stages}


def stage_table(runs):
    """The seconds of each stage in each of some named runs."""
    apart = {}
    for name, run in runs.items():
        stages = apart[name] = Counter(run["stages"])
        stages["Imports and the rest"] = run["seconds"] - stages.total()
    names = dict.fromkeys(stage for stages in apart.values() for stage in stages)
    return [{"Stage": n} | {run: f"{s[n]:.1f}" for run, s in apart.items()} for n in names]


def markdown(rows):
    """Dicts with the same keys, as a Markdown table."""

    def cell(value):
        if isinstance(value, float):
            return f"{value:.3f}" if abs(value) < 1 else f"{value:,.1f}"
        return "" if value is None else str(value)

    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([cell(row.get(n)) for n in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def hardware():
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
