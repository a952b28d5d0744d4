"""Which programs are the same reading of a question, so that the verifier is not taught to reject a right one."""

from collections.abc import Sequence

from geosdk.reason.operators import OPERATORS, Trait
from geosdk.reason.program.syntax import Call
from geosdk.reason.vocabulary import KINDS, RELATIONS
from geosdk_exporters.policy.templates import Tree

_ALIKE = {"area": "size", "height": "elevation", "languages": "language", "official_language": "language"}
_AREAS = {"country", "state", "continent", "world_region", "dish", "festival"}


def reading(program: Sequence[Call]) -> Tree:
    """A form that is equal for programs that give the same answer to nearly any question."""
    trees: list[Tree] = []
    for call in program:
        parts = [trees[it.index or 0] if it.name == "#" else str(it) for it in call.arguments]
        trees.append(_plain(call.name, parts))
    return trees[-1]


def _plain(name: str, parts: list[Tree]) -> Tree:
    if Trait.ITSELF not in OPERATORS[name].traits:
        parts = ["here" if _kind_at(part, "here") in KINDS.keys() - _AREAS else part for part in parts]
    if name == "follow" and (relation := RELATIONS.get(str(parts[1]))) and isinstance(parts[0], tuple):
        place = parts[0][-1]
        kind, may_inherit = _kind_at(parts[0], place), place == "here" or not relation.here_only
        is_around = kind in KINDS.keys() - _AREAS and "country" in relation.inherit
        if may_inherit and (kind in relation.inherit or is_around):
            parts[0] = place
    parts = [_ALIKE.get(part, part) if isinstance(part, str) else part for part in parts]
    return (name, *(sorted(parts, key=repr) if Trait.SYMMETRIC in OPERATORS[name].traits else parts))


def _kind_at(tree: Tree, place: Tree) -> Tree | None:
    """``KIND``, if the tree is ``at(KIND, place)``."""
    return tree[1] if isinstance(tree, tuple) and tree[0] == "at" and tree[2] == place else None
