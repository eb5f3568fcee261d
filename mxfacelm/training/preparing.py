"""From a run's record sets to the `Data` that its task is given."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import Layout
from mxfacelm.nets import kind_of
from mxfacelm.runtime import store
from mxfacelm.training import finetune
from mxfacelm.training.data import Samples, split
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.records import Records
from mxfacelm.training.task import Data
from mxfacelm.vision.detectors import make_detector
from mxfacelm.vision.finder import Finder
from mxfacelm.vision.locators import make_locator


def labelled_points(sets: Sequence[Records]) -> tuple[int, tuple[int, ...] | None]:
    """Return the number of points to learn, and their mirror partners unless they are standard.

    Where there are faces with the standard 68 points, other faces are left out.
    """
    kinds = set()
    for records in sets:
        for count in filter(None, (len(sample.points) for sample in records)):
            if (count, records.mirror) == (68, None):
                return 68, None
            kinds.add((count, records.mirror))
    if len(kinds) != 1:
        raise Error("the record sets must hold faces with points, and all in the same layout")
    return kinds.pop()


def with_point_count(recipe: Recipe, sets: Sequence[Records]) -> Recipe:
    """Return the recipe whose network has as many points as the labels, if it can have any."""
    if kind_of(recipe.network) != "points" or (count := labelled_points(sets)[0]) == 68:
        return recipe
    return replace(recipe, options=recipe.options | {"num_points": count})


def for_fine_tuning(recipe: Recipe, sets: Sequence[Records]) -> Recipe:
    """Return the recipe with which to continue from a trained model on these record sets.

    Faces without scenes are taken to be a user's own labels, for which the full schedule would be
    far too long and too harsh.
    """
    samples = Samples(*sets)
    if kind_of(recipe.network) != "points":
        return recipe
    return recipe if samples.with_points(0) else finetune.shortened(recipe, len(samples))


def prepare(recipe: Recipe, sets: Sequence[Records], init: str | None) -> Data:
    """Split the samples. If `init` is a landmark model, it first completes their labels."""
    samples = Samples(*sets)
    if kind_of(recipe.network) != "points" or not recipe.options.get("points_2d", True):
        return Data(*split(samples, recipe.validation))
    count, mirror = labelled_points(sets)
    if mirror is None and count not in (5, 68):
        raise Error(f"a record set with {count} points must state their mirror pairs")
    if not init or Path(init).is_file():
        if mirror:
            raise Error("points of your own can only be learned by starting from a trained model")
        return Data(*split(samples, recipe.validation), Layout.of_size(count))

    model = store.load(init)
    teacher = Finder(make_detector(store.load("detector")), make_locator(model))
    own_points = bool(mirror) or teacher.layout is not Layout.of_size(count)
    lesson = finetune.Lesson(teacher, samples, count, own_points)
    layout = lesson.layout(mirror) if mirror else Layout.of_size(count)
    training, held_out = split(lesson.relabelled(), recipe.validation)
    stand_ins = [] if training.with_points(0) else finetune.stand_in_scenes(teacher, training)
    return Data(training, held_out, layout, lesson.nearest, stand_ins)
