"""Finds the library's orderings and fences, and rewrites them so that each can be weakened."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

REMOVED = "removed"

# An enumerator may be called `release` too.
COMMENT_OR_STRING = re.compile(
    r'\benum class [^{;]*\{[^}]*\}|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL
)
ORDERING_OR_FENCE = re.compile(
    r"(?<![\w.>:])(?:(?:detail::|std::memory_order(?:_|::))?"
    r"(?P<ordering>acquire|release|acq_rel|seq_cst)\b(?!\()"
    r"|(?:detail::)?(?P<fence>light|heavy|full)_fence\(\))"
)
CALLEE = re.compile(r"(?:[\w.]|->|\[\w*\]|\(\))+$")
PREPROCESSOR_LINE = re.compile(r"^#.*", re.MULTILINE)
FUNCTION_NAME = re.compile(r"(?<![\w~])(?!alignas|requires|decltype)(~?\w+|operator\(\))\(")


@dataclass(frozen=True)
class Change:
    """One step down for one ordering, or the removal of one fence."""

    site: int
    weaker: str
    name: str
    """Has a function and no line number, so that it outlasts edits elsewhere in the file."""
    line: int

    def argument(self) -> str:
        return f"{self.site}={'relaxed' if self.weaker == REMOVED else self.weaker}"


def enclosing_callee(code: str, position: int) -> str:
    depth = 0
    while depth >= 0:
        position -= 1
        depth += {")": 1, "(": -1}.get(code[position], 0)
    callee = CALLEE.search(code[code.rfind("\n", 0, position) + 1 : position])
    if callee is None:
        raise ValueError(f"an ordering outside any call, near {code[position : position + 60]!r}")
    return callee.group()


def enclosing_function(code: str, position: int) -> str:
    """The outermost one: a lambda counts as part of the function that holds it."""
    open_blocks: list[str] = []
    start = 0
    for mark in re.finditer(r"[{};]", code[:position]):
        if mark.group() == "{":
            open_blocks.append(code[start : mark.start()])
        elif mark.group() == "}":
            open_blocks.pop()
        start = mark.end()
    for heading in [*open_blocks, code[start:position]]:
        if name := FUNCTION_NAME.search(PREPROCESSOR_LINE.sub("", heading)):
            return name[1]
    raise ValueError(f"an ordering outside any function, near {code[position : position + 60]!r}")


def weaker_orderings(ordering: str, callee: str) -> Iterator[str]:
    if ordering == "seq_cst":
        yield {"load": "acquire", "store": "release"}.get(re.split(r"\W", callee)[-1], "acq_rel")
    elif ordering == "acq_rel":
        yield from ("acquire", "release")
    else:
        yield "relaxed"


def rewrite(path: str, text: str, first_site: int) -> tuple[str, list[Change]]:
    """Returns `text` with its sites numbered from `first_site`, and the changes they allow."""
    code = COMMENT_OR_STRING.sub(lambda match: re.sub(r"[^\n]", " ", match.group()), text)
    pieces: list[str] = []
    changes: list[Change] = []
    occurrences: Counter[str] = Counter()
    copied = 0
    for site, match in enumerate(ORDERING_OR_FENCE.finditer(code), first_site):
        written = match.group()
        if match["fence"]:
            call, weaker = written, [REMOVED]
            skipped = "true" if match["fence"] == "heavy" else "void()"
            replacement = f"(::model::weakening::is_removed({site}) ? {skipped} : {written})"
        else:
            callee = enclosing_callee(code, match.start())
            call = f"{callee}({match['ordering']})"
            weaker = list(weaker_orderings(match["ordering"], callee))
            replacement = f"::model::weakening::order_at({site}, {written})"
        call = f"{enclosing_function(code, match.start())}: {call}"
        occurrences[call] += 1
        if occurrences[call] > 1:
            call += f" #{occurrences[call]}"
        line = code.count("\n", 0, match.start()) + 1
        changes += [Change(site, each, f"{path}: {call} -> {each}", line) for each in weaker]
        pieces += [text[copied : match.start()], replacement]
        copied = match.end()
    return "".join([*pieces, text[copied:]]), changes
