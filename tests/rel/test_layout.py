"""The layout that docs/code.md describes."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]
ROOMS = ["weights", "parsers", "base", "scoring", "data", "encoders", "parsing", "models"]
ROOMS += ["training", "inference", "reports", "interfaces"]
INTERFACES = ("rel.__init__", "rel.api", "rel.cli")


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(parts if parts[0] == "rel" else ("rel", *parts))


FILES = {
    path.resolve() for top in ("rel", "parsers", "weights") for path in (ROOT / top).rglob("*.py")
}
TREES = {module_name(path): ast.parse(path.read_text(encoding="utf-8")) for path in FILES}


def room(module):
    if module.startswith(INTERFACES):
        return ROOMS.index("interfaces")
    return ROOMS.index(module.split(".")[1] if module.count(".") > 1 else "base")


def imports(node, typing_too=True):
    """The project's modules that are imported anywhere under a node, inside functions too."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING" and not typing_too:
        return
    if isinstance(node, ast.Import):
        assert not any(a.name.startswith(("rel.", "parsers", "weights")) for a in node.names)
    if isinstance(node, ast.ImportFrom):
        assert not node.level and not node.module.startswith(("parsers", "weights"))
        for alias in node.names if node.module.split(".")[0] == "rel" else ():
            named = f"{node.module}.{alias.name}"
            options = [named, f"{named}.__init__", node.module, f"{node.module}.__init__"]
            if alias.name != "__version__":
                yield next(option for option in options if option in TREES)
    for child in ast.iter_child_nodes(node):
        yield from imports(child, typing_too)


def test_each_room_imports_only_from_those_before_it():
    wrong = [
        (module, imported)
        for module, tree in TREES.items()
        for imported in imports(tree)
        if room(imported) > room(module)
    ]
    assert wrong == []


def test_no_modules_import_each_other():
    graph = {module: set(imports(tree, typing_too=False)) for module, tree in TREES.items()}
    for module, imported in graph.items():  # a model's settings name its network, only when asked
        if module.startswith("rel.models.") and module.endswith("__init__"):
            imported -= {name for name in imported if name.startswith(module[: -len("__init__")])}
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES)


def test_the_base_is_small():
    assert len(list((ROOT / "rel").glob("*.py"))) <= 10


def test_a_public_name_stands_for_one_thing():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in () if module == "rel.cli.commands" else tree.body:  # named as they are typed
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    by_convention = {"main", "open_set"}
    assert {
        name: at for name, at in homes.items() if len(at) > 1 and name not in by_convention
    } == {}
