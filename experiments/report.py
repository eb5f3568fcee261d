"""Turns per-image errors into tables, with our measured rows beside the published ones."""

import csv
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.stats import bootstrap, ttest_ind
from tabulate import tabulate

from mxfacelm.common.files import atomic
from mxfacelm.evaluation.metrics import auc, yaw_bins

type Row = dict[str, Any]

TEST_SETS = {
    "aflw2000": "AFLW2000-3D",
    "aflw2000-reannotated": "AFLW2000-3D-Reannotated",
    "menpo-3d": "Menpo-3D",
    "300w-3d": "300W-3D",
    "300vw-3d-a": "300VW-3D, category A",
    "300vw-3d-b": "300VW-3D, category B",
    "300vw-3d-c": "300VW-3D, category C",
}
BINS = ("yaw_0_30", "yaw_30_60", "yaw_60_90")
HEADERS = {
    "method": "Method",
    "figures": "Figures",
    "trained_on": "Trained on",
    "auc": "AUC",
    **dict(zip(BINS, ("0–30°", "30–60°", "60–90°"), strict=True)),
    "mean_of_bins": "Mean of bins",
    "nme": "NME",
    "std": "StD",
    "interval": "95% interval",
    "seeds": "Seeds",
    "spread": "Spread of NME",
}
LEGEND = (
    "NME is the mean over images, in percent. Its interval comes from resampling the test images, "
    "and leaves out the spread between training seeds. A row that was trained with several seeds "
    "shows the mean of their scores, and its spread is the standard deviation of their NMEs. Rows "
    "marked *published* are Hoang et al.'s figures, and were not measured here."
)


@dataclass(frozen=True, eq=False)
class Result:
    """The errors of one method on the N images of one test set."""

    method: str
    trained_on: str
    names: list[str]
    by_seed: np.ndarray
    """Each image's NME (S, N), with one row for each seed that the method was trained with."""
    yaw: np.ndarray
    """Each image's yaw (N,) in degrees, or NaN."""

    @property
    def errors(self) -> np.ndarray:
        """Each image's NME (N,), averaged over the seeds."""
        return self.by_seed.mean(0)


def interval(values: np.ndarray) -> tuple[float, float]:
    """Return the 95% bootstrap interval of the mean."""
    found = bootstrap(
        (values,), np.mean, n_resamples=2000, batch=50, method="percentile", random_state=0
    )
    return found.confidence_interval


def measured_row(result: Result) -> Row:
    """Return the paper's scores, with the yaw bins if the test set has poses."""
    errors, by_seed = result.errors, result.by_seed
    bins = yaw_bins(errors, result.yaw)
    scores = dict(zip(BINS, bins, strict=True)) | {"mean_of_bins": np.mean(bins)}
    # AUC and StD are taken for each seed, because averaging errors first would smooth them.
    scores["auc"] = np.mean([auc(each) for each in by_seed])
    scores |= {"nme": errors.mean(), "std": by_seed.std(1).mean()}
    row: Row = {
        "method": result.method,
        "figures": "measured",
        "trained_on": result.trained_on,
        "interval": "{:.2f} to {:.2f}".format(*interval(errors)),
        **{key: f"{value:.2f}" for key, value in scores.items() if not np.isnan(value)},
    }
    if len(by_seed) > 1:
        row |= {"seeds": len(by_seed), "spread": f"±{by_seed.mean(1).std(ddof=1):.2f}"}
    return row


def published_rows(table: str, test_set: str) -> list[Row]:
    """Return the paper's rows. Where it prints only the bins, their mean is worked out."""
    with Path(__file__).with_name("published.csv").open(encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file) if (r["table"], r["test_set"]) == (table, test_set)]
    for row in rows:
        if row[BINS[0]] and not row["mean_of_bins"]:
            row["mean_of_bins"] = f"{np.mean([float(row[key]) for key in BINS]):.2f}"
    return [row | {"figures": "published"} for row in rows]


def verdict(favoured: Result, other: Result) -> str:
    """Say whether the method that the paper ranks higher is ahead here.

    A difference counts only if its 95% interval over the test images excludes zero and, given
    several seeds, Welch's interval over the seeds does so too.
    """
    differences = other.errors - favoured.errors
    intervals = {"images": interval(differences)}
    if len(favoured.by_seed) > 1:
        test = ttest_ind(other.by_seed.mean(1), favoured.by_seed.mean(1), equal_var=False)
        intervals["seeds"] = test.confidence_interval()
    low, high = np.min([*intervals.values()]), np.max([*intervals.values()])
    word = "holds" if low > 0 else "is reversed" if high < 0 else "is within noise"
    spans = (f"{start:+.3f} to {end:+.3f} over {name}" for name, (start, end) in intervals.items())
    return (
        f"- The paper's ranking of {favoured.method} over {other.method} **{word}**: "
        f"the NME of {other.method} differs by {differences.mean():+.3f} ({'; '.join(spans)})."
    )


def processor() -> str:
    """Return the CPU's name, as far as the system tells it."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def markdown(rows: Sequence[Row], headers: dict[str, str]) -> str:
    """Return a Markdown table, leaving out the columns that are empty."""
    used = [key for key in headers if any(row.get(key) for row in rows)]
    cells = [[row.get(key, "") for key in used] for row in rows]
    return tabulate(cells, [headers[key] for key in used], "github", disable_numparse=True)


def publish(stem: Path, paragraphs: Sequence[str], rows: Sequence[Row], keys: list[str]) -> None:
    """Print a page, and write it as Markdown with its rows as CSV."""
    text = "\n\n".join(filter(None, paragraphs)) + "\n"
    with atomic(stem.with_suffix(".md")) as draft:
        draft.write_text(text, "utf-8")
    with atomic(stem.with_suffix(".csv")) as draft, draft.open("w", encoding="utf-8") as file:
        writer = csv.DictWriter(file, keys, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    print(f"{text}\nWritten to {stem}.*")


def save_errors(path: Path, results: dict[str, list[Result]]) -> None:
    """Write each test set's `names`, `yaw`, `nme/<method>` and `nme_by_seed/<method>` as HDF5."""
    with atomic(path) as draft, h5py.File(draft, "w") as file:
        for test_set, found in results.items():
            arrays = {f"nme/{r.method}": r.errors.astype(np.float32) for r in found}
            seeded = (r for r in found if len(r.by_seed) > 1)
            arrays |= {f"nme_by_seed/{r.method}": r.by_seed.astype(np.float32) for r in seeded}
            arrays |= {"names": np.char.encode(found[0].names), "yaw": found[0].yaw}
            for key, values in arrays.items():
                file.create_dataset(f"{test_set}/{key}", data=values, compression="gzip")
