"""The generated trees. Their files are empty, since no contender reads one."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

Shape = Callable[[Path, int], None]


def wide(at: Path, entries: int) -> None:
    """One directory."""
    at.mkdir()
    folder = os.open(at, os.O_RDONLY)
    for number in range(entries - 1):
        os.mknod(f"file{number}", dir_fd=folder)
    os.close(folder)


def deep(at: Path, entries: int) -> None:
    """A chain with 100 entries at each level. It stays within PATH_MAX, which diskus needs."""
    for _ in range(entries // 100):
        wide(at, 100)
        at /= "d"


def skewed(at: Path, entries: int) -> None:
    """Every directory has five files, and nine tenths of the rest in one of two subdirectories."""
    if entries <= 20:
        wide(at, entries)
        return
    wide(at, 6)
    light = (entries - 6) // 10
    skewed(at / "heavy", entries - 6 - light)
    skewed(at / "light", light)


def bare(at: Path, entries: int) -> None:
    """Only directories, eight in each: the most tasks that so many entries can make."""
    at.mkdir()
    for number in range(min(8, entries - 1)):
        bare(at / str(number), (entries - 1 + number) // 8 if entries > 8 else 1)


def grown(folder: Path, shape: Shape, entries: int) -> Path:
    """The tree, made on first use."""
    tree = folder / f"{shape.__name__}-{entries}"
    if not tree.exists():
        unfinished = tree.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        shape(unfinished, entries)
        unfinished.rename(tree)
    return tree
