"""A finished result is used again exactly as long as its key stays the same."""

from dataclasses import fields, replace
from pathlib import Path

import pytest

import mxfacelm
from mxfacelm.jobs.reuse import ReuseKey
from mxfacelm.jobs.settings import Settings
from mxfacelm.outputs import formats
from tests.jobs.runs import run
from tests.jobs.standin import tiny

DEFAULTS = Settings(Path("out"))


def key(settings=DEFAULTS, name="json", **changes):
    about = {"input_version": "1", "weights": "w", "is_video": True, **changes}
    return ReuseKey.of(name, settings, **about)


def variants(group):
    """Return, under each field's name, the settings with only that field of the group changed."""
    options = getattr(DEFAULTS, group)
    return {
        field.name: replace(DEFAULTS, **{group: replace(options, **{field.name: "other"})})
        for field in fields(options)
    }


def test_every_search_option_counts_but_a_model_goes_by_its_weights():
    same = {name for name, settings in variants("search").items() if key(settings) == key()}
    assert same == {"model", "detector"}
    assert key(weights="other") != key() != key(input_version="2")


@pytest.mark.parametrize("group", ["tracking", "excerpt"])
def test_options_for_video_count_only_for_video(group):
    for settings in variants(group).values():
        assert key(settings) != key() and key(settings, is_video=False) == key(is_video=False)


def test_a_style_counts_only_for_the_formats_that_show_it():
    changed = {
        field: {name for name in formats.FORMATS if key(settings, name) != key(name=name)}
        for field, settings in variants("style").items()
    }
    assert changed == {"points": {"overlay", "pts"}, "crop": {"crops"}}


def test_where_and_how_fast_a_job_runs_does_not_count():
    assert key(Settings(Path("elsewhere"), ("csv",), show=True, threads=3)) == key()


@pytest.mark.parametrize(("module", "name"), [(mxfacelm, "__version__"), (formats, "VERSION")])
def test_the_release_and_the_results_format_count(module, name, monkeypatch):
    before = key()
    monkeypatch.setattr(module, name, "next")
    assert key() != before


def test_finished_work_is_skipped_until_something_changes(capsys, stand_in):
    def redone(*options):
        assert run("a.jpg", *options) == 0
        return "1 done" in capsys.readouterr().err

    tiny("a.jpg")
    assert redone() and not redone() and not redone("--format", "json")
    assert redone("--format", "csv") and not redone("--format", "csv,json")
    tiny("a.jpg", 18)
    assert redone() and not redone() and not redone("--format", "csv")
    assert redone("--min-face", 40) and not redone("--min-face", 40) and redone()
    Path("landmarks/a.jpg.json").unlink()
    assert redone() and not redone()
    assert redone("--model", "m1")
