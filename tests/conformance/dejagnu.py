"""Reads the directives that say how one of GCC's tests is built, run and judged."""

import platform
import re
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeAlias

Word: TypeAlias = "str | list[Word]"

DIRECTIVE = re.compile(r"\{\s*(dg-.*)\}")
TOKEN = re.compile(r'"((?:\\.|[^"\\])*)"|([{}])|([^\s{}]+)')
TRIPLET = f"{platform.machine()}-pc-linux-gnu"
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())

# The effective targets that hold here. The host shares its address space with itself.
FEATURES = {
    "fpic",
    "large_long_double",
    "lp64",
    "lto",
    "offload_device_shared_as",
    "shared",
    "size32plus",
    "sync_int_long",
    "tls",
    "tls_runtime",
    "vect_simd_clones",
} | {f"{flag}_runtime" for flag in CPU_FLAGS}


@dataclass
class Case:
    source: Path
    language: str
    runs: bool = True
    options: list[str] = field(default_factory=lambda: ["-O2"])
    more_options: list[str] = field(default_factory=list)
    more_sources: list[Path] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    output: str = ""  # a pattern
    should_fail: bool = False


def split(text: str) -> list[Word]:
    """A Tcl list, with braces as nested lists."""
    open_lists: list[list[Word]] = [[]]
    for found in TOKEN.finditer(text):
        quoted, brace, bare = found.groups()
        if brace == "{":
            open_lists.append([])
        elif brace and len(open_lists) > 1:
            inner = open_lists.pop()
            open_lists[-1].append(inner)
        elif not brace:
            open_lists[-1].append(bare or re.sub(r'\\([\\\[\]"])', r"\1", quoted))
    return open_lists[0]


def holds(selector: Word, language: str) -> bool:
    match selector:
        case str():
            return selector in FEATURES or selector == language or fnmatch(TRIPLET, selector)
        case ["target", *rest]:
            return holds(rest, language)
        case ["!", operand]:
            return not holds(operand, language)
        case [left, "&&", *right]:
            return holds(left, language) and holds(right, language)
        case _:
            return any(holds(each, language) for each in selector if each != "||")


def apply(case: Case, directive: list[Word]) -> None:
    def selected(selectors: list[Word]) -> bool:
        return not selectors or holds(selectors[0], case.language)

    match directive:
        case ["dg-do", action, *where]:
            case.runs &= action == "run" and selected(where)
        case ["dg-require-effective-target", feature, *_]:
            case.runs &= holds(feature, case.language)
        case ["dg-skip-if", _, where]:
            case.runs &= not holds(where, case.language)
        case ["dg-options", str(text), *where] if selected(where):
            case.options = text.split()
        case ["dg-additional-options", str(text), *where] if selected(where):
            case.more_options += text.split()
        case ["dg-additional-sources", str(text), *where] if selected(where):
            case.more_sources += [case.source.parent / name for name in text.split()]
        case ["dg-set-target-env-var", str(name), str(value)]:
            case.variables[name] = value
        case ["dg-output", str(pattern), *where] if selected(where):
            case.output += pattern
        case ["dg-shouldfail", _, *where] if selected(where):
            case.should_fail = True


def read(source: Path, language: str) -> Case:
    case = Case(source, language)
    for found in DIRECTIVE.finditer(source.read_text(errors="replace")):
        apply(case, split(found[1]))
    return case
