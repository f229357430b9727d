"""Fold a repository's import graph into few enough nodes to be drawn or listed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from posixpath import dirname

MAX_NODES = 60  # unless a folder has more entries of its own


@dataclass(frozen=True)
class GraphNode:
    """Holds one module, or one folded folder, whose path ends in a slash."""

    path: str
    folder: str  # the one that holds it
    modules: int
    imports: list[str]  # other nodes
    is_outside: bool  # of the open folder, and there only because an import links them


def folded_graph(
    imports: Mapping[str, Sequence[str]], folder: str = "", max_nodes: int = MAX_NODES
) -> list[GraphNode]:
    """Return the nodes inside a folder, and then those outside that an import links to them.

    `imports` has a key for each module. `folder` ends in a slash, or is "" for the whole.
    """
    inside = [path for path in imports if path.startswith(folder)]
    unfolded = {*folders_around(folder), *_folders_to_unfold(inside, folder, max_nodes)}
    node_of = {
        path: next((outer for outer in folders_around(path) if outer not in unfolded), path)
        for path in imports
    }
    edges: dict[str, set[str]] = {node_of[path]: set() for path in inside}
    for path, imported in imports.items():
        for other in imported:
            if path.startswith(folder) or other.startswith(folder):
                edges.setdefault(node_of[path], set()).add(node_of[other])
                edges.setdefault(node_of[other], set())
    sizes = Counter(node_of.values())
    nodes = [
        GraphNode(
            path=node,
            folder=dirname(node.rstrip("/")),
            modules=sizes[node],
            imports=sorted(others - {node}),
            is_outside=not node.startswith(folder),
        )
        for node, others in edges.items()
    ]
    return sorted(nodes, key=lambda node: (node.is_outside, node.folder.split("/"), node.path))


def folders_around(path: str) -> list[str]:
    """Return the folders that hold a path, from the root "" inwards, each with its final slash."""
    return ["", *(path[: index + 1] for index, letter in enumerate(path) if letter == "/")]


def _folders_to_unfold(paths: Collection[str], top: str, max_nodes: int) -> set[str]:
    """Choose the folders below `top` to show entry by entry: the largest first, while they fit."""
    sizes: Counter[str] = Counter()
    entries: defaultdict[str, set[str]] = defaultdict(set)
    for path in paths:
        folders = folders_around(path)
        for folder, entry in zip(folders, [*folders[1:], path], strict=True):
            sizes[folder] += 1
            entries[folder].add(entry)
    unfolded = {top}
    count = len(entries[top])
    # A folder is never larger than the one that holds it, so that one is decided first.
    for folder in sorted(sizes, key=lambda folder: (-sizes[folder], folder)):
        if folder in unfolded or folders_around(folder[:-1])[-1] not in unfolded or folder < top:
            continue
        added = len(entries[folder]) - 1
        if not added or count + added <= max_nodes:
            unfolded.add(folder)
            count += added
    return unfolded
