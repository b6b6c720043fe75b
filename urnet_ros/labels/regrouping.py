"""Label-set files, which merge a model's classes into others and set their colours."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

from urnet_ros.labels.label_set import UNLABELLED, LabelSet, name_key
from urnet_ros.utils.resources import resource

_MAX_BYTES = 1_000_000
_KEYS = ("name", "color", "from", "rest")


class Regrouping(NamedTuple):
    """The new classes, and for each of the model's classes the id of the one that takes it."""

    label_set: LabelSet
    targets: tuple[int, ...]


def load_regrouping(name_or_path: str | Path, source: LabelSet) -> Regrouping:
    """Read a shipped label set or a file, for a model with the classes `source`."""
    path = _find(name_or_path)
    try:
        entries = _entries(path)
        return Regrouping(_label_set(entries, source), _targets(entries, source))
    except (ValueError, yaml.YAMLError) as error:
        raise ValueError(f"label set {path}: {error}") from None


def _find(name_or_path: str | Path) -> Path:
    shipped = {path.stem: path for path in (resource("config") / "label_sets").glob("*.yaml")}
    path = shipped.get(str(name_or_path).strip().lower(), Path(name_or_path).expanduser())
    if not path.is_file():
        names = ", ".join(sorted(shipped))
        raise ValueError(f"there is no label set '{name_or_path}'; expected a file, or {names}")
    return path


def _entries(path: Path) -> list[dict[str, Any]]:
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"it is larger than {_MAX_BYTES} bytes")
    # BaseLoader leaves scalars as text, so that a class may be called 'no' or '1'.
    content = yaml.load(path.read_bytes(), yaml.BaseLoader)
    entries = content.get("classes") if isinstance(content, dict) else None
    if not isinstance(entries, list) or not 0 < len(entries) <= UNLABELLED:
        raise ValueError(f"expected 'classes:' with a list of 1 to {UNLABELLED} classes")
    for number, entry in enumerate(entries, 1):
        if not (isinstance(entry, dict) and isinstance(entry.get("name"), str) and entry["name"]):
            raise ValueError(f"class {number} has no 'name'")
        if unknown := entry.keys() - _KEYS:
            raise ValueError(f"'{entry['name']}' has the keys {sorted(unknown)}; expected {_KEYS}")
    return entries


def _label_set(entries: list[dict[str, Any]], source: LabelSet) -> LabelSet:
    names = tuple(entry["name"] for entry in entries)
    keys = [name_key(name) for name in names]
    if twice := [name for name in names if keys.count(name_key(name)) > 1]:
        raise ValueError(f"the class '{twice[0]}' is listed twice")
    kept = dict(zip(map(name_key, source.names), source.colors, strict=True))
    spare = LabelSet.from_names(names).colors
    colors = [
        _color(entry) if "color" in entry else kept.get(key, default)
        for entry, key, default in zip(entries, keys, spare, strict=True)
    ]
    return LabelSet(names, tuple(colors))


def _color(entry: dict[str, Any]) -> tuple[int, ...]:
    color = entry["color"]
    is_triple = isinstance(color, list) and len(color) == 3
    if not (
        is_triple and all(isinstance(c, str) and c.isdecimal() and int(c) < 256 for c in color)
    ):
        raise ValueError(f"the color of '{entry['name']}' is not [red, green, blue], 0 to 255")
    return tuple(int(c) for c in color)


def _targets(entries: list[dict[str, Any]], source: LabelSet) -> tuple[int, ...]:
    targets: dict[int, int] = {}
    for target, entry in enumerate(entries):
        for member in source.ids(_members(entry)):
            if targets.setdefault(member, target) != target:
                both = f"'{entries[targets[member]]['name']}' and '{entry['name']}'"
                raise ValueError(f"the model's class '{source.names[member]}' is in both {both}")
    rest = [target for target, entry in enumerate(entries) if _is_rest(entry)]
    left = [name for member, name in enumerate(source.names) if member not in targets]
    if len(rest) > 1:
        raise ValueError("only one class may have 'rest: true'")
    if left and not rest:
        raise ValueError(f"no class takes {', '.join(left)}; list them, or give one 'rest: true'")
    return tuple(targets[i] if i in targets else rest[0] for i in range(len(source.names)))


def _is_rest(entry: dict[str, Any]) -> bool:
    return entry.get("rest") in ("true", "True", "TRUE", "yes")


def _members(entry: dict[str, Any]) -> list[str]:
    members = entry.get("from", [] if _is_rest(entry) else entry["name"])
    members = members if isinstance(members, list) else [members]
    if not all(isinstance(member, str) for member in members):
        raise ValueError(f"'from' of '{entry['name']}' is not a list of class names")
    return members
