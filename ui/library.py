"""The files that the studio may touch: its own, and those that the user named."""

import hashlib
import os
import re
import threading
from itertools import count
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from relight.errors import RelightError
from relight.footage import naming

from .project import SUFFIX, Project, revision_of

LISTED = (*naming.VIDEO_SUFFIXES, *naming.IMAGE_SUFFIXES, ".cube", SUFFIX)


class Library:
    def __init__(self, folder: Path | None) -> None:
        if folder and not folder.is_dir():
            raise RelightError(f"{folder}: no such folder")
        self.home = Path(os.environ.get("RELIGHT_HOME") or user_data_path("relight")).resolve()
        self.projects, self.uploads, self.takes = (
            self.home / n for n in ("projects", "uploads", "takes")
        )
        self.folder = folder.resolve() if folder else None
        self.exports = self.folder / "Relit" if self.folder else self.home / "exports"
        self.roots = [root for root in (self.folder, self.projects, self.uploads) if root]
        self._granted: set[Path] = set()
        self._saving = threading.Lock()

    def grant(self, *paths: str | Path) -> None:
        self._granted.update(Path(path).resolve() for path in paths)

    def checked(self, path: str) -> Path:
        real = Path(path.replace("\0", "")).resolve()
        if "\0" in path or not (real in self._granted or any(map(real.is_relative_to, self.roots))):
            raise RelightError(
                f"{path}: outside the studio's folder; name that with --folder at launch"
            )
        return Path(path)

    def listing(self, folder: str | None) -> dict[str, Any]:
        """A folder's subfolders, sequences and files; for None, the folders that are open."""
        if folder is None:
            entries = [("folder", root) for root in self.roots if root.is_dir()]
            return {"parent": None, "entries": [_entry(*entry) for entry in entries]}
        path = self.checked(folder)
        shown = sorted(child for child in path.iterdir() if not child.name.startswith("."))
        entries = [("folder", child) for child in shown if child.is_dir()]
        inner_frames: set[Path] = set()
        for files in naming.sequences_in(path).values():
            if len(files) > 1 and files[-1][0] - files[0][0] < 2 * len(files):
                first = files[0][1]
                entries.append(
                    ("sequence", first.with_stem(first.stem.rstrip("0123456789") + "####"))
                )
                inner_frames.update(file for _, file in files[200:])
        for child in shown:
            if child.suffix.lower() in LISTED and child.is_file() and child not in inner_frames:
                entries.append(("project" if child.suffix.lower() == SUFFIX else "file", child))
        parent = None if path.resolve() in self.roots else str(path.parent)
        return {"parent": parent, "entries": [_entry(*entry) for entry in entries]}

    def load(self, path: Path) -> tuple[Project, str | None]:
        """A project is the user's own file, so what it names may be read too."""
        with self._saving:
            project, revision = Project.load(path), revision_of(path)
        self.grant(*project.files())
        return project, revision

    def save(self, project: Project, path: Path, revision: str | None) -> tuple[Path, str | None]:
        """Save over `revision`. If another tab has since saved, both versions are kept."""
        if path.suffix.lower() != SUFFIX:
            raise RelightError(f"{path}: a project's name ends in {SUFFIX}")
        for file in project.files():
            self.checked(file)
        with self._saving:
            if revision_of(path) not in (revision, None):
                path = unused(path)
                self.grant(path)
            project.save(path)
            return path, revision_of(path)

    def project_for(self, footage: Path) -> Path:
        """Where the work on this footage is autosaved until it is given a name."""
        tag = hashlib.sha256(os.fsencode(footage)).hexdigest()[:6]
        return self.projects / f"{safe_name(naming.unnumbered(footage))} {tag}{SUFFIX}"


def _entry(kind: str, path: Path) -> dict[str, str]:
    return {"kind": kind, "name": path.name, "path": str(path)}


def safe_name(text: str) -> str:
    """`text` as one file name that every system accepts."""
    cleaned = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", text).strip(" .")
    return cleaned.encode(errors="replace")[-180:].decode(errors="ignore") or "untitled"


def unused(path: Path) -> Path:
    names = (path if n == 1 else path.with_stem(f"{path.stem} ({n})") for n in count(1))
    return next(name for name in names if not name.exists())
