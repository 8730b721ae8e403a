"""Fails if a page has a dead relative link, or a block of code that no check builds."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", "CONTRIBUTING.md", "docs/**/*.md", "examples/*.md"]
BLOCK = re.compile(r"^( *)```(.*)\n((?:.*\n)*?) *```$", re.M)

NOT_CODE = {"sh", "console", "text", "json"}
# For each language, the pages whose blocks are built, and by what.
BUILT_IN = {
    "cpp": PAGES,  # extract.cmake
    "c": ["docs/how-to/c.md"],  # tests/c/CMakeLists.txt
    "c++": ["docs/how-to/mpi.md"],  # tests/mpi/run_manual
    "cmake": [
        "docs/how-to/mpi.md",  # tests/mpi/run_manual
        "docs/getting-started/install.md",  # tests/install/consumer
    ],
    "rust": ["docs/how-to/rust.md"],  # rust/src/lib.rs
    "toml": ["docs/how-to/rayon.md"],  # rust/check
}


def pages(patterns: list[str]) -> list[Path]:
    return [page for pattern in patterns for page in sorted(ROOT.glob(pattern))]


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(page: Path) -> Iterator[str]:
    text = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"the link to {link} is dead"


def unbuilt_blocks(page: Path) -> Iterator[str]:
    for indent, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language in NOT_CODE:
            continue
        if page not in pages(BUILT_IN.get(language, [])):
            yield f"nothing builds a block marked '{language}' on this page"
        elif indent or "`" in code:
            yield f"a {language} block is indented or holds a backtick, and would be passed over"


def main() -> None:
    faults = [
        f"{page.relative_to(ROOT)}: {fault}"
        for page in pages(PAGES)
        for fault in (*dead_links(page), *unbuilt_blocks(page))
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
