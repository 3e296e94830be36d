"""Reading versioned JSON files, with errors that name the file and the field."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from relight.errors import RelightError
from relight.rig.tracks import CONSTANT, KEYED, Record

MAX_FILE_BYTES = 64 * 2**20

Stored = TypeVar("Stored", bound=Record)


def read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            contents = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RelightError(f"{path}: {error.strerror}") from error
    if len(contents) > MAX_FILE_BYTES:
        raise RelightError(f"{path}: past the limit of {MAX_FILE_BYTES >> 20} MB")
    return decoded_json(contents, str(path))


def decoded_json(contents: bytes, source: str) -> Any:
    try:
        return json.loads(contents, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise RelightError(f"{source}: not valid JSON: {error}") from error


def parsed(kind: type[Stored], data: Any, source: str) -> Stored:
    newest = kind.model_fields["version"].default
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > newest:
        raise RelightError(
            f"{source}: version {version} needs a newer Relight; this one reads {newest}"
        )
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise RelightError(f"{source}: {describe_fault(error)}") from error


def describe_fault(error: ValidationError) -> str:
    """The first fault, as `lights[0].color[2]: what is wrong`."""
    fault = error.errors()[0]
    steps = [step for step in fault["loc"] if step not in (CONSTANT, KEYED)]
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    cause = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"]
    return f"{field.lstrip('.') or 'top level'}: {cause.removeprefix('Value error, ')}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name, value) is not value:
            raise ValueError(f'"{name}" is given twice in one object')
    return fields
