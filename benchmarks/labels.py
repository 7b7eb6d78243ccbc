"""Default labels: the rules that they keep, their cost, and a blind test for a reader.

    python benchmarks/labels.py measure FOLDER...
    python benchmarks/labels.py tasks OUT FOLDER...
    python benchmarks/labels.py score OUT

The folders hold the corpora. `measure` fits each in a new process with an empty embedding cache,
unless --cached is given. `tasks` writes one file for each way of naming topics, under a letter that
hides it: the 20 largest topics' names and their representatives, shuffled. Give each file to a
reader who has seen no other, and save the answers beside it, as `A.answers` for `A.md`. The files
quote real posts.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from pathlib import Path
from statistics import mean
from string import ascii_uppercase

import polars as pl
from harness import FOUR_CORPORA, SUBJECT_CORPORA, in_new_process
from stored import Results, add_storing_options, publish

from commtopic import CommunityTopic
from commtopic.embedding.cache import cache_folder
from commtopic.topics.labels import label_key

CORPORA = (*SUBJECT_CORPORA, *FOUR_CORPORA)
TOPICS_READ, POSTS_READ = 20, 3
INSTRUCTION = """\
Each section lists topics by letter, then posts by number. Give each post the letter of the topic
that fits it best. Answer with one line for each section, such as `airline: 1C 2A 3T`.
"""


def unlabelled(path):
    return pl.read_parquet(path).drop("label", "n_labels", "camp", strict=False)


def measure(path):
    posts, start = unlabelled(path), time.process_time()
    model = CommunityTopic().fit(posts)
    fitted = time.process_time()
    labels = model.fitted_.topics.default_labels
    seconds = time.process_time() - fitted
    words = [re.findall(r"[^\s,]+", label.lower()) for label in labels]
    uses = Counter(word.lstrip("#$") for label in words for word in set(label))
    return {
        "topics": len(labels),
        "alike": len(labels) - len(set(map(label_key, labels))),
        "longest": max(map(len, words)),
        "commonest": max(uses.values()) / len(labels),
        "labelling": seconds,
        "fit": fitted - start,
    }


def rules_table(results):
    return [
        {
            "Corpus": corpus,
            "Topics": row["topics"],
            "Alike": row["alike"],
            "Most words": row["longest"],
            "Commonest word": f"{row['commonest']:.0%}",
            "Seconds": f"{row['labelling']:.2f}",
            "Added to a fit": f"{row['labelling'] / row['fit']:.1%}",
        }
        for (corpus,), row in results.items()
    ]


def names_by_method(model):
    """KeyBERTInspired has all of the posts, and BERTopic's defaults."""
    from bertopic.representation import KeyBERTInspired

    peer = model.to_bertopic()
    documents = model.fitted_.corpus.cleaned["clean"].to_list()
    peer.update_topics(documents, representation_model=KeyBERTInspired())
    topics = range(min(TOPICS_READ, len(model.fitted_.topics)))
    words = [[word for word, _ in peer.get_topic(topic)] for topic in topics]
    return {
        "Label": [model.fitted_.topics.label(topic) for topic in topics],
        "KeyBERTInspired, 6 words": [", ".join(row[:6]) for row in words],
        "KeyBERTInspired, 10 words": [", ".join(row) for row in words],
    }


def section(corpus, model, names):
    """The text of one corpus's task, and each post's right letter. All methods share one order."""
    rng = random.Random(corpus)
    order = rng.sample(range(len(names)), len(names))
    posts = [
        (letter, " ".join(post["clean"].split()))
        for letter, topic in zip(ascii_uppercase, order, strict=False)
        for post in model.fitted_.topics.top_representatives(topic, POSTS_READ)
    ]
    rng.shuffle(posts)
    lines = [f"\n## {corpus}\n"]
    lines += [f"{letter}. {names[t]}" for letter, t in zip(ascii_uppercase, order, strict=False)]
    lines += ["", *(f"{n}. {text}" for n, (_, text) in enumerate(posts, start=1))]
    return "\n".join(lines), [letter for letter, _ in posts]


def write_tasks(out, models):
    """`models` yields each corpus's name and its fitted model."""
    tasks, right = {}, {}
    for corpus, model in models:
        for method, names in names_by_method(model).items():
            text, right[corpus] = section(corpus, model, names)
            tasks.setdefault(method, [INSTRUCTION]).append(text)
    files = dict(zip(ascii_uppercase, random.sample(list(tasks), len(tasks)), strict=False))
    out.mkdir(parents=True, exist_ok=True)
    for letter, method in files.items():
        (out / f"{letter}.md").write_text("\n".join(tasks[method]) + "\n", encoding="utf-8")
    (out / "key.json").write_text(json.dumps({"files": files, "right": right}))


def score(out):
    """A row for each method with answers. A post with no answer counts as wrong."""
    key, rows = json.loads((out / "key.json").read_text()), []
    for path in sorted(out.glob("*.answers")):
        lines = dict(re.findall(r"(\w+):(.*)", path.read_text()))
        shares = {}
        for corpus, right in key["right"].items():
            given = {int(n): letter for n, letter in re.findall(r"(\d+)([A-Z])", lines[corpus])}
            shares[corpus] = mean(given.get(n) == letter for n, letter in enumerate(right, start=1))
        shares["Mean"] = mean(shares.values())
        rows.append({"Names": key["files"][path.stem]} | {c: f"{s:.0%}" for c, s in shares.items()})
    return rows


def corpus_files(folders):
    files = {path.stem: path for folder in folders for path in folder.glob("*.parquet")}
    return {corpus: files[corpus] for corpus in CORPORA if corpus in files}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["measure", "tasks", "score"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--cached", action="store_true", help="use the embedding cache")
    add_storing_options(parser, "labels")
    options = parser.parse_args()
    out, *folders = options.folders
    if options.step == "tasks":
        files = corpus_files(folders).items()
        write_tasks(out, ((name, CommunityTopic().fit(unlabelled(path))) for name, path in files))
    elif options.step == "score":
        publish({"reader": score(out)}, options.update_docs, page="names.md")
    else:
        results = Results(options.results)
        cache = {"COMMTOPIC_CACHE": str(cache_folder())} if options.cached else {}
        for corpus, path in corpus_files(options.folders).items():
            if options.redo or (corpus,) not in results:
                results[(corpus,)] = in_new_process(measure, environment=cache, path=str(path))
        publish({"labels": rules_table(results)}, options.update_docs, page="names.md")


if __name__ == "__main__":
    main()
