"""Read the question sets, and download the pinned packages that they ask about."""

import gzip
import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from pypi_simple import PyPISimple

SETS = Path(__file__).resolve().parent / "sets"
CACHE = Path.home() / ".cache" / "sempkg-agent-bench"


def read_rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip()]


def pins():
    """Return every pin by its package and version."""
    return {(pin["package"], pin["version"]): pin for pin in read_rows(SETS / "corpus.jsonl")}


def unpacked(pin):
    """Return the folder that holds a pinned package's files, downloading them on first use."""
    if pin["registry"] == "made-up":
        return SETS / "made-up" / pin["package"]
    target = CACHE / "corpus" / f"{pin['package']}-{pin['version']}"
    if target.exists():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        archive = _download(pin, Path(scratch))
        if hashlib.sha256(archive.read_bytes()).hexdigest() != pin["sha256"]:
            raise SystemExit(f"{archive.name}: its checksum differs from its pin")
        extract = _extract_deb if pin["registry"] == "debian" else _extract_tar
        shutil.move(extract(pin, archive, Path(scratch, "files")), target)
    return target


def _download(pin, folder):
    if pin["registry"] == "pypi":
        with PyPISimple() as index:
            files = index.get_project_page(pin["package"]).packages
            sdist = next(file for file in files if file.digests.get("sha256") == pin["sha256"])
            index.download_package(sdist, folder / sdist.filename)
    elif pin["registry"] == "npm":
        command = ["npm", "pack", f"{pin['package']}@{pin['version']}", "--silent"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    else:
        subprocess.run(["apt-get", "download", pin["deb"]], cwd=folder, check=True, capture_output=True)
    (archive,) = folder.iterdir()
    return archive


def _extract_tar(_pin, archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    (top,) = folder.iterdir()
    return top


def _extract_deb(pin, archive, folder):
    """Gather the files that the pin's `keep` names, as their authors wrote them: not gzipped, and `.rst` as `.rst`."""
    subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
    top = folder / "kept"
    for root, pattern in pin["keep"]:
        for file in (folder / root).glob(pattern):
            if file.is_file():
                name = str(file.relative_to(folder / root)).removesuffix(".gz").replace(".rst.txt", ".rst")
                (top / name).parent.mkdir(parents=True, exist_ok=True)
                data = file.read_bytes()
                (top / name).write_bytes(gzip.decompress(data) if file.suffix == ".gz" else data)
    return top
