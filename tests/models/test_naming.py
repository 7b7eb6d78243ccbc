"""`name_topics`, against a server of our own on loopback."""

import json
import logging
import os
import re
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from commtopic.errors import CommtopicError
from commtopic.models.chat import named_by_server
from commtopic.text.corpus import Corpus
from commtopic.topics.naming import as_name, name_topics, without_handles
from commtopic.topics.table import Topics

SUBJECTS = ["lost luggage", "gate agent", "slow wifi"]
NAMES = ["Missing bags", "Staff at gates", "Internet on board"]
FRAMES = [
    "@acme_air I am so angry about the {} on this trip https://example.org/a1",
    "Another flight, another story of {}. Ask @jo_doe",
    "Nobody will help me with the {} here #sam_roe",
]
KEY = "sk-not-a-real-key"


@pytest.fixture(scope="module")
def topics():
    texts = [frame.format(subject) for subject in SUBJECTS for frame in FRAMES]
    corpus = Corpus(pl.DataFrame({"text": texts, "author": ["ann", "bob", "sam_roe"] * 3}))
    words = [[(word, 0.5) for word in [*subject.split(), "#sam_roe"]] for subject in SUBJECTS]
    return Topics.of(corpus, corpus.texts.rows // len(FRAMES), words, np.zeros(len(texts)))


def good_reply(prompt):
    (name,) = (name for name, subject in zip(NAMES, SUBJECTS, strict=True) if subject in prompt)
    return f"Name: {name}\nSummary: On {name.lower()}."


def except_for_topic_1(answer):
    return lambda prompt: answer if SUBJECTS[1] in prompt else good_reply(prompt)


def labels_of(topics):
    return [topics.label(topic) for topic in range(len(topics))]


class Handler(BaseHTTPRequestHandler):
    """The server's `answer` gives a reply, a status, a raw body, or None for silence."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append((self.headers["Authorization"], body))
        answer = self.server.answer(json.loads(body)["messages"][0]["content"])
        if answer is None:
            self.server.is_done.wait()
            return
        if isinstance(answer, str):
            answer = json.dumps({"choices": [{"message": {"content": answer}}]}).encode()
        status, payload = (answer, KEY.encode()) if isinstance(answer, int) else (200, answer)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, topics):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answer, server.is_done = [], good_reply, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.name = lambda timeout=30, **options: named_by_server(
            topics, "tiny", server.url, timeout, options
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.is_done.set()
        server.shutdown()


def test_each_topic_gets_a_name_and_a_summary(server):
    named = server.name(temperature=0)
    assert labels_of(named) == NAMES
    assert named.summaries == {t: f"On {name.lower()}." for t, name in enumerate(NAMES)}
    assert [json.loads(body)["temperature"] for _, body in server.requests] == [0] * 3


def test_no_handle_or_link_is_sent(server):
    server.name()
    sent = " ".join(body for _, body in server.requests)
    assert "so angry about the lost luggage" in sent
    assert not re.search("@|acme_air|jo_doe|sam_roe|example.org", sent)


def test_handles_that_cleaning_leaves_are_not_sent_either(topics):
    assert without_handles(topics)("ask @jane_doe or jane.bsky.social now").split() == [
        "ask",
        "or",
        "now",
    ]


def test_the_key_goes_to_the_server_and_nowhere_else(server, caplog):
    server.answer = lambda _: 401
    with (
        caplog.at_level(logging.INFO),
        pytest.raises(CommtopicError, match="OPENAI_API_KEY") as info,
    ):
        server.name()
    assert [key for key, _ in server.requests] == [f"Bearer {KEY}"]
    assert KEY not in str(info.getrepr(style="short")) + caplog.text


def test_a_local_server_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert labels_of(server.name()) == NAMES


def test_a_rate_limit_is_waited_out(server):
    server.answer = lambda prompt: good_reply(prompt) if len(server.requests) % 3 == 0 else 429
    assert labels_of(server.name()) == NAMES


@pytest.mark.parametrize(
    "answer",
    [
        400,
        429,
        500,
        b"<html>",
        b"[]",
        b'{"choices": []}',
        b'{"choices": [{"message": {}}]}',
        "Sorry",
    ],
)
def test_a_bad_answer_costs_one_topic_its_name(server, caplog, answer):
    server.answer = except_for_topic_1(answer)
    assert labels_of(server.name()) == [NAMES[0], SUBJECTS[1], NAMES[2]]
    assert "as before: 1" in caplog.text


def test_a_time_out_costs_one_topic_its_name(server, monkeypatch):
    monkeypatch.setattr("commtopic.models.chat.MAX_RETRIES", 0)
    server.answer = except_for_topic_1(None)
    assert labels_of(server.name(timeout=1)) == [NAMES[0], SUBJECTS[1], NAMES[2]]


@pytest.mark.parametrize(
    ("answer", "message"), [(404, "model's name"), (500, "status 500"), ("Sorry", "held a name")]
)
def test_a_server_that_names_nothing_is_an_error(server, answer, message):
    server.answer = lambda _: answer
    with pytest.raises(CommtopicError, match=message):
        server.name()


@pytest.mark.parametrize("base_url", [None, "", "v1"])
def test_nothing_is_sent_unless_a_server_is_named(server, topics, monkeypatch, base_url):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(CommtopicError, match="base_url"):
        named_by_server(topics, "tiny", base_url, 1, {})
    assert server.requests == []


def test_like_names_are_renamed_together(topics):
    prompts = []

    def chat(prompt):
        prompts.append(prompt)
        if "were all named" in prompt:
            return "1. Missing bags\n2. Staff at gates"
        return good_reply(prompt) if SUBJECTS[2] in prompt else "Name: Airline complaints"

    assert labels_of(name_topics(topics, chat)) == NAMES
    assert [subject in prompts[-1] for subject in SUBJECTS] == [True, True, False]


def test_names_that_stay_alike_go_to_one_topic(topics):
    assert labels_of(name_topics(topics, lambda _: "Name: Trouble")) == ["Trouble", *SUBJECTS[1:]]


def test_the_users_labels_stay_and_are_given_to_no_other_topic(topics):
    named = name_topics(replace(topics, labels={0: "staff at gates"}), good_reply)
    assert labels_of(named) == ["staff at gates", SUBJECTS[1], NAMES[2]]
    assert named.summaries[0] == "On missing bags."


@pytest.mark.parametrize(
    "reply",
    [
        "**Name:** Gate staff\n**Summary:** Rude, they say.",
        'Sure!\n\n- Topic name: "Gate staff"\n- Summary: Rude, they say.',
        '{"name": "Gate staff", "summary": "Rude, they say."}',
        '```json\n{\n  "name": "Gate staff",\n  "summary": "Rude, they say."\n}\n```',
        "<think>\nName: Hmm\n</think>\nName: Gate staff.\nSummary: Rude, they say.",
        "Name: Gate\u202e staff\x07 @jo_doe\nSummary: Rude, https://example.org they say.",
    ],
)
def test_a_reply_is_read_in_any_common_dress(topics, reply):
    named = name_topics(topics, except_for_topic_1(reply))
    assert (named.label(1), named.summaries[1]) == ("Gate staff", "Rude, they say.")


@given(st.text())
def test_a_name_is_one_short_line_of_text(text):
    name = as_name(text)
    assert len(name.split()) <= 6
    assert name.replace("\u200c", "").replace("\u200d", "").isprintable()


@pytest.fixture
def real_server():
    """`transformers serve` on a free port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve"]
    with subprocess.Popen([*command, "--host", host, "--port", str(port)]) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((host, port)) == 0:
                    break
            time.sleep(0.5)
        yield f"http://{host}:{port}/v1"
        process.terminate()


@pytest.mark.integration
@pytest.mark.skipif(
    "COMMTOPIC_TEST_LLM" not in os.environ,
    reason="set COMMTOPIC_TEST_LLM to a model, such as HuggingFaceTB/SmolLM2-360M-Instruct",
)
def test_a_real_language_model_names_topics(topics, real_server):
    options = {"temperature": 0, "max_tokens": 60}
    named = named_by_server(topics, os.environ["COMMTOPIC_TEST_LLM"], real_server, 300, options)
    written = [topic for topic in named.summaries if named.label(topic) != topics.label(topic)]
    assert len(written) >= 2
    for topic in written:
        said = f"{named.label(topic)} {named.summaries[topic]}".lower().replace("-", "")
        assert any(word in said for word in SUBJECTS[topic].split())


def test_a_models_names_and_summaries_are_saved_and_its_key_is_not(server, fitted_model, tmp_path):
    server.answer = lambda _: f"Name: Subject {len(server.requests)}\nSummary: A line."
    fitted_model.name_topics("tiny", base_url=server.url).save(tmp_path / "model")
    info = type(fitted_model).load(tmp_path / "model").get_topic_info(0)
    assert info[["Label", "Summary"]].to_numpy().tolist() == [["Subject 1", "A line."]]
    assert not any(KEY.encode() in path.read_bytes() for path in (tmp_path / "model").iterdir())
