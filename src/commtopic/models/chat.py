"""A language model behind an OpenAI-compatible server."""

import os
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

from commtopic.errors import CommtopicError
from commtopic.progress import log
from commtopic.topics.naming import name_topics
from commtopic.topics.table import Topics

DEFAULT_TIMEOUT = 120.0
MAX_RETRIES = 3
MAX_FAILURES_IN_A_ROW = 3
_REMEDIES = {
    401: "set OPENAI_API_KEY to a key for this server",
    403: "set OPENAI_API_KEY to a key that may use this model",
    404: "check the model's name, and the path of base_url, which mostly ends in /v1",
}


def named_by_server(
    topics: Topics, model: str, base_url: str, timeout: float, options: dict[str, Any]
) -> Topics:
    """With the names and summaries that `model` writes. `options` go into each request."""
    _check_settings(model, base_url, timeout)
    try:
        from openai import OpenAI
    except ImportError:
        raise CommtopicError(
            "name_topics needs the openai client; run pip install openai"
        ) from None
    # The client insists on a key, which a local server does not need.
    key = os.environ.get("OPENAI_API_KEY") or "none"
    with OpenAI(base_url=base_url, api_key=key, timeout=timeout, max_retries=MAX_RETRIES) as client:
        return name_topics(topics, ServerChat(client, model, options))


@dataclass
class ServerChat:
    """Asks one question at a time, and stops asking a server that keeps failing."""

    client: Any
    model: str
    options: dict[str, Any]
    failures_in_a_row: int = 0
    has_answered: bool = False

    def __call__(self, prompt: str) -> str:
        from openai import APIError

        if self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            return ""
        try:
            completion = self.client.chat.completions.create(
                model=self.model, messages=[{"role": "user", "content": prompt}], **self.options
            )
            reply = completion.choices[0].message.content
        except APIError as error:
            self._note_failure(error)
            return ""
        except (AttributeError, LookupError, TypeError, ValueError):  # It is no chat completion.
            return ""
        self.failures_in_a_row, self.has_answered = 0, True
        return reply if isinstance(reply, str) else ""

    def _note_failure(self, error: Exception) -> None:
        # Only the status is told, as a server's own words may quote the key.
        status = getattr(error, "status_code", 0)
        found = f"answered with status {status}" if status else "did not answer"
        # A server that has answered and now says 400 objects to one prompt, as a filter does.
        self.failures_in_a_row += not (status == 400 and self.has_answered)
        is_hopeless = status in _REMEDIES or self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW
        if is_hopeless and not self.has_answered:
            remedy = _REMEDIES.get(status, "check that it is running, or raise timeout")
            raise CommtopicError(
                f"the server at {self.client.base_url.host} {found}, so the labels are unchanged; "
                f"{remedy}"
            ) from None
        log.warning(f"The language model's server {found}")


def _check_settings(model: Any, base_url: Any, timeout: Any) -> None:
    if not isinstance(model, str) or not model:
        raise CommtopicError(f"model is {model!r}; use the name that the server knows it by")
    # Given none, the client would send the posts to OpenAI.
    if not isinstance(base_url, str) or not re.match(r"https?://[^/\s]+\S*$", base_url):
        raise CommtopicError(
            "base_url is not a web address; name the server that may read the posts, "
            "such as http://localhost:11434/v1"
        )
    if not isinstance(timeout, Real) or not float(timeout) > 0:
        raise CommtopicError(f"timeout is {timeout!r}; use a number of seconds above 0")
