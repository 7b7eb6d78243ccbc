"""Rules for the source tree, checked on its syntax. Late and TYPE_CHECKING imports count too."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest

PACKAGE = Path(__file__).parents[1] / "src" / "commtopic"

BASE_MODULES = ("arrays", "vectors", "errors", "paths", "progress")
FOLDERS = (
    "execution",
    "io",
    "text",
    "datasets",
    "pooling",
    "embedding",
    "context",
    "cluster",
    "lda",
    "topics",
    "persistence",
    "report",
    "models",
    "evaluation",
    "cli",
)
# A module may import from its own layer and from those with a lower number.
LAYERS = dict.fromkeys(BASE_MODULES, 0) | {name: n for n, name in enumerate(FOLDERS, start=1)}

ENTRY_POINTS = ("commtopic", "commtopic.__main__")
PUBLIC_API = (
    "commtopic.CommunityTopic",
    "commtopic.PooledLDA",
    "commtopic.Comparison",
    "commtopic.compare",
    "commtopic.read_posts",
    "commtopic.datasets.make_tweets",
)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class SourceTree:
    """The parsed modules of a package, and what each imports."""

    def __init__(self, folder):
        self.modules, self.imports = {}, {}
        for path in sorted(folder.rglob("*.py")):
            parts = path.relative_to(folder.parent).with_suffix("").parts
            module = ".".join(parts).removesuffix(".__init__")
            self.modules[module] = ast.parse(path.read_text(encoding="utf-8"))
            self.imports[module] = list(imports_in(self.modules[module], ".".join(parts[:-1])))

    def import_graph(self):
        """An edge from each module to each module of the package that it imports."""
        graph = nx.DiGraph()
        for module, imports in self.imports.items():
            for _, target in imports:
                while target and target not in self.modules:
                    target = target.rpartition(".")[0]
                if target and module not in ENTRY_POINTS:
                    graph.add_edge(module, target)
        return graph

    def definition(self, module, name):
        """The module and the node that define a module's name; None if it is from a library."""
        if module not in self.modules:
            return None
        for node in self.modules[module].body:
            if isinstance(node, (ast.ClassDef, *FUNCTIONS)) and node.name == name:
                return module, node
        head, *rest = name.split(".")
        target = dict(self.imports[module]).get(head)
        return target and self.definition(*".".join([target, *rest]).rsplit(".", 1))

    def methods(self, module, cls):
        """The methods of a class, then those of its bases in the package."""
        yield from (node for node in cls.body if isinstance(node, FUNCTIONS))
        for base in cls.bases:
            if definition := self.definition(module, ast.unparse(base)):
                yield from self.methods(*definition)


def imports_in(tree, package):
    """Each import anywhere in a module, as its local name and its full dotted name."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from ((alias.asname or alias.name, alias.name) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                source = resolve_name("." * level + (module or ""), package)
                yield from ((a.asname or a.name, f"{source}.{a.name}") for a in names)
            case ast.Call(func=func, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(func).endswith("import_module"):
                    yield name, resolve_name(name, package)


def layer_of(module):
    """The package's `__init__` imports every layer, so it ranks with the last."""
    return len(FOLDERS) if module in ENTRY_POINTS else LAYERS.get(module.split(".")[1])


def layer_violations(source):
    unplaced = [module for module in source.modules if layer_of(module) is None]
    return [f"{module} is in no layer" for module in unplaced] + [
        f"{module} imports {target}"
        for module, target in source.import_graph().edges
        if not {module, target} & set(unplaced) and layer_of(target) > layer_of(module)
    ]


def import_cycles(source):
    groups = nx.strongly_connected_components(source.import_graph())
    return [sorted(group) for group in groups if len(group) > 1]


def mock_users(source):
    def names_in(module):
        nodes = ast.walk(source.modules[module])
        yield from (ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute))
        yield from (target for _, target in source.imports[module])

    is_mock = re.compile(r"unittest\.mock\b").match
    return [module for module in source.modules if any(map(is_mock, names_in(module)))]


def docstring_gaps(source, public_api):
    gaps = []
    for dotted_name in public_api:
        module, node = source.definition(*dotted_name.rsplit(".", 1))
        if isinstance(node, FUNCTIONS):
            gaps += gaps_in(node.name, node, ast.get_docstring(node))
            continue
        overrides = {}
        for method in source.methods(module, node):
            overrides.setdefault(method.name, []).append(method)
        for name, methods in overrides.items():
            if name == "__init__":
                gaps += gaps_in(node.name, methods[0], ast.get_docstring(node))
            elif not name.startswith("_"):
                # As in `help`, a method with no docstring has that of the one it overrides.
                docstring = next(filter(None, map(ast.get_docstring, methods)), None)
                gaps += gaps_in(f"{node.name}.{name}", methods[0], docstring)
    return gaps


def gaps_in(name, function, docstring):
    if not docstring:
        return [f"{name} has no docstring"]
    arguments = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    missing = arguments - {"self", "cls", *re.findall(r"\w+", docstring)}
    return [f"{name} does not name {argument}" for argument in sorted(missing)]


def assert_none(problems):
    """Fail with the whole list, which pytest would otherwise shorten."""
    assert not problems, "\n".join(map(str, problems))


@pytest.fixture(scope="module")
def source():
    return SourceTree(PACKAGE)


def test_each_folder_imports_only_from_those_above_it(source):
    assert_none(layer_violations(source))


def test_no_modules_import_each_other(source):
    assert_none(import_cycles(source))


def test_the_source_uses_no_mock(source):
    assert_none(mock_users(source))


@pytest.mark.parametrize("name", PUBLIC_API)
def test_public_docstrings_name_every_argument(source, name):
    assert_none(docstring_gaps(source, [name]))


# The rest prove that each check can fail, on small packages written for the purpose.


@pytest.fixture
def package(tmp_path):
    def package(files):
        for name, text in ({"__init__.py": ""} | files).items():
            path = tmp_path / "commtopic" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return SourceTree(tmp_path / "commtopic")

    return package


IMPORTS_OF_MODELS_BASE = [
    "import commtopic.models.base",
    "from commtopic.models import base",
    "from commtopic.models.base import Model as Other",
    "from ..models.base import Model",
    "def late():\n    from commtopic.models.base import Model",
    "if TYPE_CHECKING:\n    from commtopic.models.base import Model",
    "importlib.import_module('commtopic.models.base')",
]


def test_imports_from_above_and_those_of_the_entry_points_pass(package):
    source = package(
        {
            "__init__.py": "from commtopic.models.base import Model",
            "__main__.py": "from commtopic.models import base",
            "errors.py": "import unittest",
            "io/files.py": "from commtopic import errors",
            "models/base.py": "from commtopic.io.files import read\nimport numpy",
        }
    )
    assert layer_violations(source) == import_cycles(source) == mock_users(source) == []


@pytest.mark.parametrize("statement", IMPORTS_OF_MODELS_BASE)
def test_an_import_from_below_and_a_cycle_are_caught_in_every_form(package, statement):
    source = package({"io/files.py": statement, "models/base.py": "import commtopic.io.files"})
    assert layer_violations(source) == ["commtopic.io.files imports commtopic.models.base"]
    assert import_cycles(source) == [["commtopic.io.files", "commtopic.models.base"]]


def test_a_new_folder_and_an_import_through_the_package_itself_are_caught(package):
    source = package({"extras/new.py": "", "errors.py": "from commtopic import Model"})
    assert layer_violations(source) == [
        "commtopic.extras.new is in no layer",
        "commtopic.errors imports commtopic",
    ]


def test_a_long_cycle_inside_one_folder_is_caught(package):
    source = package({f"io/{a}.py": f"from . import {b}" for a, b in ("ab", "bc", "ca", "da")})
    assert import_cycles(source) == [["commtopic.io.a", "commtopic.io.b", "commtopic.io.c"]]


@pytest.mark.parametrize(
    "statement",
    [
        "import unittest.mock",
        "from unittest import mock",
        "def late():\n    from unittest.mock import patch",
        "import unittest\nunittest.mock.patch('x')",
    ],
)
def test_mock_is_caught_in_every_form(package, statement):
    assert mock_users(package({"errors.py": statement})) == ["commtopic.errors"]


BASE = """
class Base:
    def save(self, path): "Write the model."
    def fit(self, posts): "Learn from `posts`."
    def transform(self, posts): "Label `posts`."
"""
MODEL = """
class Model({base}):
    "Takes a `seed`."
    def __init__(self, seed, size): ...
    def fit(self, posts): ...
    def transform(self, posts, *, embeddings): ...
    def bare(self): ...
    def _private(self, anything): ...

def run(post, **options): "Run on the posts."
"""


@pytest.mark.parametrize(
    ("statement", "base"),
    [("from .base import Base", "Base"), ("from . import base", "base.Base")],
)
def test_missing_docstrings_and_arguments_are_caught_also_in_a_base(package, statement, base):
    source = package(
        {
            "__init__.py": "from commtopic.models.model import Model, run",
            "models/base.py": BASE,
            "models/model.py": statement + MODEL.format(base=base),
        }
    )
    assert docstring_gaps(source, ["commtopic.Model", "commtopic.run"]) == [
        "Model does not name size",
        "Model.transform does not name embeddings",
        "Model.bare has no docstring",
        "Model.save does not name path",
        "run does not name options",
        "run does not name post",
    ]
