"""Where a collection's posts came from, for a report and a paper to state."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Inputs:
    """Empty for posts that were given as a table or a list."""

    files: list[tuple[str, str]] = field(default_factory=list)
    """Each file's name, without its folder, and its SHA-256."""
    left_out: dict[str, int] = field(default_factory=dict)
    """The number of rows left out for each reason, such as "repeats" or "not lang=en"."""
