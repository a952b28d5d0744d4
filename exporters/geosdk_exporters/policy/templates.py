"""Reading the question templates, whose format is in ``questions/README.md``."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from geosdk.errors import InputError

QUESTIONS = Path(__file__).parent / "questions"
HELD_OUT_ONE_IN = 40
# A program of this many operators is held out whole, to show whether steps combine in ways that were not taught.
MIN_HELD_OUT_STEPS = 3
Tree = str | tuple["Tree", ...]


@dataclass(frozen=True)
class Template:
    """``kind`` is the slot that a noun phrase fills, or ``None`` for a question."""

    text: str
    program: Tree
    kind: str | None
    file: str
    line: int

    @property
    def held_out(self) -> bool:
        key = repr(self.program) if len(steps_in(self.program)) >= MIN_HELD_OUT_STEPS else self.text
        return zlib.crc32(key.encode()) % HELD_OUT_ONE_IN == 0


def read_templates(folder: Path = QUESTIONS) -> Iterator[Template]:
    for path in sorted(folder.glob("*.txt")):
        program: Tree | None = None
        kind = None
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
            if not line.strip() or line.startswith("#"):
                continue
            if header := re.fullmatch(r"(?:@(\w+) *)?= *(.+)", line.strip()):
                kind, program = header[1], parse(header[2])
            elif program is None:
                raise InputError(f"{path}, line {number}: a question comes before any `= PROGRAM` line.")
            else:
                yield Template(line.strip(), program, kind, path.stem, number)


def parse(text: str) -> Tree:
    """Read ``f(a, g(b))`` as ``("f", "a", ("g", "b"))``."""
    stack: list[list[Tree]] = [[]]
    for token in re.findall(r'"[^"]+"|[$@\w]+\(?|\)', text):
        if token.endswith("("):
            stack.append([token[:-1]])
        elif token == ")" and len(stack) > 1:
            call = tuple(stack.pop())
            stack[-1].append(call)
        else:
            stack[-1].append(token)
    if len(stack) != 1 or len(stack[0]) != 1:
        raise InputError(f"{text!r} is not one program; check its brackets.")
    return stack[0][0]


def substitute(tree: Tree, values: dict[str, Tree]) -> Tree:
    if isinstance(tree, str):
        return values.get(tree, tree)
    return (tree[0], *(substitute(part, values) for part in tree[1:]))


def steps_in(tree: Tree) -> set[Tree]:
    """The names of the operators."""
    return set() if isinstance(tree, str) else {tree[0]}.union(*map(steps_in, tree[1:]))


def leaves(tree: Tree) -> list[str]:
    """The arguments that are not steps."""
    return [tree] if isinstance(tree, str) else [leaf for part in tree[1:] for leaf in leaves(part)]
