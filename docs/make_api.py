"""Write api.md from the docstrings: `python docs/make_api.py`."""

import inspect
import re
from pathlib import Path

from commtopic import CommunityTopic, Comparison, PooledLDA, compare, read_posts
from commtopic.datasets import make_tweets
from commtopic.models.base import TopicModel
from commtopic.models.steering import Steering
from commtopic.models.visualizations import Visualizations

INTRODUCTION = """# Reference

Import these from `commtopic`, and `make_tweets` from `commtopic.datasets`. Bad input raises
`CommtopicError`, a `ValueError`. This page is made from the docstrings by `docs/make_api.py`."""
MIXINS = {TopicModel: Visualizations, CommunityTopic: Steering}


def described(thing):
    """The docstring as Markdown, without its example."""
    paragraphs = inspect.getdoc(thing).split("\n\n")
    text = "\n\n".join(p for p in paragraphs if not p.lstrip().startswith(">>>"))
    text = re.sub(r"(?m)^Args:\n", "", text)
    text = re.sub(r"(?m)^    (\*{0,2}\w+): ", r"- `\1`: ", text)
    return re.sub(r"\n {4,}", " ", text)


def heading(name, thing):
    if not callable(thing):
        return f"`{name}`"
    parameters = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(thing).parameters.values()
        if p.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def section(title, owner):
    parts = [f"## {title}", described(owner)]
    if owner is not TopicModel:
        parts.insert(1, heading(title, owner))
    names = vars(owner) if inspect.isclass(owner) else {}
    for name in {**names, **(vars(MIXINS[owner]) if owner in MIXINS else {})}:
        member = None if name.startswith("_") else getattr(owner, name, None)
        if callable(member) or inspect.isdatadescriptor(member):
            parts.append(f"**{heading(name, member)}**  \n{described(member)}")
    return parts


def reference():
    owners = CommunityTopic, PooledLDA, TopicModel, compare, Comparison, read_posts, make_tweets
    titles = ["Both models" if owner is TopicModel else owner.__name__ for owner in owners]
    sections = (section(title, owner) for title, owner in zip(titles, owners, strict=True))
    return "\n\n".join([INTRODUCTION, *(part for parts in sections for part in parts)]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference())
