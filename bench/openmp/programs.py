"""The programs that each runtime runs, their inputs, and what filch must reach on each."""

import random
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGES = [
    "fonts-dejavu-core",
    "imagemagick",
    "libopenblas0-openmp",
    "par2",
    "primecount-bin",
    "python3-numpy",
    "tesseract-ocr",
    "tesseract-ocr-eng",
]
RIVALS = ("libgomp", "passive", "llvm")
OPENBLAS = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/openblas-openmp"


@dataclass(frozen=True)
class Program:
    name: str
    command: list[str | Path]
    """It runs in an empty folder beside the inputs. Files that it leaves are part of its output."""
    copies: tuple[int, ...] = (1, 2)
    bound: float = 1.1
    """filch's time must be at most this multiple of each of `rivals`."""
    rivals: tuple[str, ...] = RIVALS
    variables: dict[str, str] = field(default_factory=dict)


def all_programs(build: Path) -> list[Program]:
    def construct(name: str, bound: float, rivals: tuple[str, ...] = RIVALS) -> Program:
        return Program(name, [build / "constructs", name], (1,), bound, rivals)

    fit: list[str | Path] = [build / "venv/bin/python", HERE / "scripts/fit.py"]
    effects = ["-swirl", "120", "-blur", "0x3", "-resize", "70%"]
    return [
        construct("region", 1 / 2, ("libgomp",)),
        construct("barrier", 1),
        construct("chunk", 1),
        construct("short-loop-chunk", 1),
        construct("task", 1 / 5),
        construct("periodic-cpu", 2, ("passive",)),
        Program("boosting", [*fit, "boosting"]),
        Program("k-means", [*fit, "k-means"]),
        Program("imagemagick", ["convert", "../photo.ppm", *effects, "out.ppm"]),
        Program(
            "openblas",
            ["/usr/bin/python3", HERE / "scripts/solve.py"],
            variables={"LD_LIBRARY_PATH": OPENBLAS},
        ),
        Program("tesseract", ["tesseract", "../page.png", "out"]),
        Program("par2", ["par2", "create", "-qq", f"-B{build}", "out.par2", build / "data"]),
        Program("primecount", ["primecount", "2e15"]),
    ]


def prepare(build: Path) -> None:
    """Builds the programs that are not Debian's, and makes the inputs."""

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=build, check=True, stdout=sys.stderr)

    run("gcc", "-O2", "-fopenmp", HERE / "constructs.c", "-o", "constructs")
    if (build / "data").exists():
        return
    venv.create(build / "venv", with_pip=True, symlinks=True)
    run("venv/bin/python", "-m", "pip", "install", "--quiet", "-r", HERE / "requirements.txt")
    run("convert", "-seed", "1", "-size", "1600x1200", "plasma:", "-depth", "8", "photo.ppm")
    chance = random.Random(0)
    words = ["idle", "threads", "steal", "work", "from", "busy", "ones", "until", "it", "ends"]
    text = "\n".join(" ".join(chance.choices(words, k=10)) for _ in range(8))
    run("convert", "-font", "DejaVu-Sans", "-pointsize", "32", f"label:{text}", "page.png")
    (build / "data").write_bytes(chance.randbytes(24 << 20))
