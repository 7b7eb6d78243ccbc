"""Where a collection's posts came from, for a report and a paper to state."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Inputs:
    """Empty for posts that were given as a table or a list."""

    files: list[tuple[str, str]] = field(default_factory=list)
    """Each file's name, without its folder, and its SHA-256."""
    left_out: dict[str, int] = field(default_factory=dict)
    """The number of rows left out for each reason, such as "repeats" or "not in lang=en"."""

    def joined(self, later: "Inputs") -> "Inputs":
        """These inputs and those of a `later` batch. A file that both read is listed once."""
        files = list(dict.fromkeys((name, digest) for name, digest in self.files + later.files))
        return Inputs(files, dict(Counter(self.left_out) + Counter(later.left_out)))
