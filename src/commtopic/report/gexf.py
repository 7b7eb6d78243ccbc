"""A graph of accounts as GEXF, for Gephi."""

import re
from io import BytesIO
from typing import Any

# XML 1.0 cannot hold these, even as character references.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def gexf_of(graph: Any) -> str:
    """A character that XML forbids is written as an escape such as `\\x01`. No accounts merge."""
    import networkx as nx

    renamed: dict[str, str] = {}
    taken = set(graph)
    for handle in filter(_NOT_IN_XML.search, graph):
        name = _NOT_IN_XML.sub(lambda match: match[0].encode("unicode_escape").decode(), handle)
        while name in taken:
            name += "_"
        taken.add(name)
        renamed[handle] = name
    buffer = BytesIO()
    nx.write_gexf(nx.relabel_nodes(graph, renamed) if renamed else graph, buffer)
    return buffer.getvalue().decode()
