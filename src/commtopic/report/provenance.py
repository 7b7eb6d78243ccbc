"""How a result was made, as the report and the brief state it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Methods:
    paragraph: str
    """Worded for a paper."""
    facts: list[tuple[str, str]]
    """Each a name and a value: the version, the seed, a file and its checksum, and so on."""
