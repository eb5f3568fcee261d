"""From a run's record sets to the `Data` that its task is given."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mxfacelm.errors import Error
from mxfacelm.geometry.layouts import Layout
from mxfacelm.nets import kind_of
from mxfacelm.training import finetune
from mxfacelm.training.data import Samples, split
from mxfacelm.training.recipe import Recipe
from mxfacelm.training.records import Records
from mxfacelm.training.task import Data, load_teacher


def labelled_points(sets: Sequence[Records]) -> tuple[int, tuple[int, ...] | None]:
    """Return the number of points to learn, and their mirror partners unless they are standard.

    Beside faces with the standard 68 points, those with the cascade's five are left out.
    """
    kinds = {(len(s.points), records.mirror) for records in sets for s in records} - {(0, None)}
    if (68, None) in kinds:
        kinds.discard((5, None))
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
    samples, share = Samples(*sets), recipe.validation
    data = Data(*split(samples, share))
    if not data.training:
        raise Error("every sample was held out, as one video's may be: set `validation` to 0")
    if kind_of(recipe.network) != "points":
        if any(records.mirror for records in sets):
            raise Error("only `lite` and `accurate` can learn points of your own")
        return data
    count, mirror = labelled_points(sets)
    if mirror is None and count not in (5, 68):
        raise Error(f"a record set with {count} points must state their mirror pairs")
    standard = Layout.of_size(count)
    if not init or Path(init).is_file() or not recipe.options.get("points_2d", True):
        if mirror:
            raise Error("points of your own can only be learned by starting from a trained model")
        return replace(data, layout=standard)
    has_scenes = bool(data.training.with_points(0))
    faces = samples.with_points(count)
    if has_scenes and not mirror and count == 68 and not any(map(finetune.is_incomplete, faces)):
        return data

    teacher = load_teacher(init)
    own_points = bool(mirror) or teacher.layout is not standard
    lesson = finetune.Lesson(teacher, samples, count, own_points)
    training, held_out = split(lesson.relabelled(), share)
    stand_ins = [] if has_scenes else finetune.stand_in_scenes(teacher, training)
    layout = lesson.layout(mirror) if mirror else standard
    return Data(training, held_out, layout, lesson.nearest, stand_ins)
