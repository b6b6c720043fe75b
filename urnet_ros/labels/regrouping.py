"""Label-set files, which merge a model's classes into others and say what each one is."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from urnet_ros.labels.label_set import UNLABELLED, LabelSet, name_key
from urnet_ros.utils.errors import error_prefix
from urnet_ros.utils.resources import resource
from urnet_ros.utils.schema import ONE_OR_MANY, Schema, read_yaml

_Byte = Annotated[int, Field(ge=0, le=255)]


class _ClassEntry(Schema):
    name: str = Field(min_length=1)
    color: tuple[_Byte, _Byte, _Byte] | None = None
    members: Annotated[list[str] | None, ONE_OR_MANY] = Field(None, alias="from")
    rest: bool = False
    floor: bool | None = None
    thing: bool | None = None


class _LabelSetFile(Schema, extra="ignore"):
    classes: list[_ClassEntry] = Field(min_length=1, max_length=UNLABELLED)


class Regrouping(NamedTuple):
    """The new classes, and for each of the model's classes the id of the one that takes it."""

    label_set: LabelSet
    targets: tuple[int, ...]


def load_regrouping(name_or_path: str | Path, source: LabelSet) -> Regrouping:
    """Read a shipped label set or a file, for a model with the classes `source`."""
    path = _find(name_or_path)
    with error_prefix(f"label set {path}"):
        entries = read_yaml(path, _LabelSetFile).classes
        if _is_grouped(source, entries):
            entries = [x.model_copy(update={"members": [x.name]}) for x in entries]
        named, targets = _label_set(entries, source), _targets(entries, source)
    floors = _kind([x.floor for x in entries], named.floor_ids, source.floor_ids, targets)
    things = _kind([x.thing for x in entries], named.thing_ids, source.thing_ids, targets)
    return Regrouping(replace(named, floors=floors, things=things), targets)


def _is_grouped(source: LabelSet, entries: list[_ClassEntry]) -> bool:
    """Whether a model has the file's classes and none of their members: it learnt them merged."""
    known = set(map(name_key, source.names))
    names = {name_key(x.name) for x in entries}
    members = {name_key(member) for x in entries for member in x.members or ()} - names
    return bool(members) and names <= known and not members & known


def _kind(
    stated: list[bool | None],
    by_name: tuple[int, ...],
    in_source: tuple[int, ...],
    targets: tuple[int, ...],
) -> tuple[int, ...]:
    """Give the classes of one kind: as stated, or else by name or if all their members are."""
    mixed = {target for member, target in enumerate(targets) if member not in in_source}
    usual = {*by_name, *(set(targets) - mixed)}
    return tuple(i for i, flag in enumerate(stated) if (i in usual if flag is None else flag))


def _find(name_or_path: str | Path) -> Path:
    shipped = {path.stem: path for path in (resource("config") / "label_sets").glob("*.yaml")}
    path = shipped.get(str(name_or_path).strip().lower(), Path(name_or_path).expanduser())
    if not path.is_file():
        names = ", ".join(sorted(shipped))
        raise ValueError(f"there is no label set '{name_or_path}'; expected a file, or {names}")
    return path


def _label_set(entries: list[_ClassEntry], source: LabelSet) -> LabelSet:
    names = tuple(entry.name for entry in entries)
    keys = [name_key(name) for name in names]
    if twice := [name for name in names if keys.count(name_key(name)) > 1]:
        raise ValueError(f"the class '{twice[0]}' is listed twice")
    kept = dict(zip(map(name_key, source.names), source.colors, strict=True))
    spare = LabelSet.from_names(names).colors
    colors = [
        entry.color or kept.get(key, default)
        for entry, key, default in zip(entries, keys, spare, strict=True)
    ]
    return LabelSet(names, tuple(colors))


def _targets(entries: list[_ClassEntry], source: LabelSet) -> tuple[int, ...]:
    targets: dict[int, int] = {}
    for target, entry in enumerate(entries):
        default = [] if entry.rest else [entry.name]
        for member in source.ids(default if entry.members is None else entry.members):
            if targets.setdefault(member, target) != target:
                both = f"'{entries[targets[member]].name}' and '{entry.name}'"
                raise ValueError(f"the model's class '{source.names[member]}' is in both {both}")
    rest = [target for target, entry in enumerate(entries) if entry.rest]
    left = [name for member, name in enumerate(source.names) if member not in targets]
    if len(rest) > 1:
        raise ValueError("only one class may have 'rest: true'")
    if left and not rest:
        raise ValueError(f"no class takes {', '.join(left)}; list them, or give one 'rest: true'")
    return tuple(targets[i] if i in targets else rest[0] for i in range(len(source.names)))
