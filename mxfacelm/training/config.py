"""A run's `config.json`, and the checks on a recipe's settings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import msgspec

from mxfacelm.common.files import read_manifest, write_manifest
from mxfacelm.errors import Error
from mxfacelm.nets import kind_of, options_of_format_1
from mxfacelm.runtime.store import checksum, portable
from mxfacelm.training.recipe import Augmentation, Recipe
from mxfacelm.training.tasks import TASKS

FORMAT = 2
CONFIG = "config.json"


@dataclass(frozen=True)
class Config:
    """What a run was started with."""

    recipe: Recipe
    sets: list[tuple[str, int]]
    """The title and the length of each record set."""
    init: str | None
    """The model or parameter file that it started from."""
    data: list[str]
    """Where the record sets were last seen."""
    layout: dict[str, Any] | None = None
    """The arguments of `Layout.custom`, if the network has points of its own."""

    def identity(self) -> str:
        """Return a checksum that is the same for one run, wherever its record sets now lie."""
        fixed = [asdict(self.recipe), self.sets, self.init and str(portable(self.init))]
        return checksum(json.dumps(fixed, sort_keys=True).encode())

    def same_run(self, other: Config) -> bool:
        """Return whether the two describe one run."""
        mine, theirs = (msgspec.convert(asdict(each), Config) for each in (self, other))
        return mine.identity() == theirs.identity()  # The conversion makes 1 and 1.0 alike.


def _recipe_of_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Return a stored recipe under the current field names, with the defaults that it relied on."""
    names = {"decoys": "hard_negatives", "wide": "rough", "cover": "occlusion"}
    recipe = {names.get(name, name): value for name, value in old.items()}
    if old["network"] == "detector":  # Its sampler had a share of blur of its own.
        old["augmentation"]["blur"] = 0.08
    return recipe | {
        "augmentation": {
            names.get(k, k): v for k, v in old["augmentation"].items() if k != "blink"
        },
        "options": options_of_format_1(old["network"], old.get("options", {})),
        "loss": old.get("loss") or "sigmoid",
    }


def read_config(folder: Path) -> Config:
    """Return the config of the run in `folder`, whichever release wrote it."""
    stored = read_manifest(folder / CONFIG, FORMAT)
    try:
        if "layout" not in stored:
            stored["recipe"] = _recipe_of_format_1(stored["recipe"])
        return msgspec.convert(stored, Config)
    except (msgspec.ValidationError, KeyError, TypeError, AttributeError) as error:
        raise Error(f"{folder / CONFIG}: damaged, or not a training run's config") from error


def write_config(folder: Path, config: Config) -> None:
    """Write the config, with a checksum by which `is_untouched` knows it."""
    stored = asdict(config)
    write_manifest(
        folder / CONFIG, FORMAT, stored | {"sha256": checksum(json.dumps(stored).encode())}
    )


def is_untouched(folder: Path) -> bool:
    """Return whether nobody has edited a run's config. Format 1 has no checksum to tell by."""
    stored = read_manifest(folder / CONFIG, FORMAT)
    written = stored.pop("sha256", None)
    return "layout" not in stored or written == checksum(json.dumps(stored).encode())


def changed(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    """Return the recipe with some fields set, such as `epochs` or `augmentation.blur`.

    A field is refused if it is unknown, if the network's task would ignore it, or if its value has
    the wrong type or range.
    """
    values = asdict(recipe)
    known = {field.name for field in fields(Recipe)} - {"augmentation"}
    known |= {f"augmentation.{field.name}" for field in fields(Augmentation)}
    for name, value in settings.items():
        if name not in known:
            raise Error(f"a recipe has no setting {name!r}")
        group, _, field = name.rpartition(".")
        (values[group] if group else values)[field] = value
    try:
        recipe = msgspec.convert(values, Recipe)
    except msgspec.ValidationError as error:
        raise Error(f"a setting has a wrong value: {str(error).replace('$.', '')}") from error
    task = TASKS[kind_of(recipe.network)]
    ignored = set().union(*(each.SETTINGS for each in TASKS.values())) - task.SETTINGS
    if unused := ignored & settings.keys():
        raise Error(f"the training of {recipe.network} does not use the setting {min(unused)!r}")
    return recipe
