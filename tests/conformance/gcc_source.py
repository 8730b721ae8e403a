"""Parts of GCC's source, from Debian's package."""

import subprocess
import tempfile
from pathlib import Path

PACKAGE = "gcc-12-source"


def fetch(part: str, into: Path) -> Path:
    """Unpacks one folder of the source, unless that has been done, and returns it."""
    folder = into / part
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=into) as name:
        scratch = Path(name)
        subprocess.run(["apt-get", "download", "-qq", PACKAGE], cwd=scratch, check=True)
        subprocess.run(["dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch], check=True)
        archive = next(scratch.glob("usr/src/*/gcc-*.tar.xz"))
        unpack = ["tar", "xf", str(archive), "--strip-components=1", "--wildcards", f"*/{part}/*"]
        subprocess.run(unpack, cwd=scratch, check=True)
        (scratch / part).rename(folder)
    return folder
