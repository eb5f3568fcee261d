"""Count each person's blinks in a video, and plot how open their eyes are. Needs Matplotlib."""

import argparse
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

import mxfacelm

# Eyes differ, so these are shares of the person's median openness. With two thresholds, noise
# around either of them does not count as a second blink.
SHUT, OPEN = 0.6, 0.8


def find_blinks(openness: np.ndarray) -> list[int]:
    """Return the index of the deepest point of each blink, in one face's openness (T,)."""
    blinks, start = [], None
    for i, share in enumerate(openness / np.median(openness)):
        if start is None and share < SHUT:
            start = i
        elif start is not None and share > OPEN:
            blinks.append(start + int(openness[start:i].argmin()))
            start = None
    return blinks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("plot", help="the picture to write, such as blinks.png")
    parser.add_argument("--model", default="lite")
    args = parser.parse_args()

    tracks = defaultdict(list)
    for frame in mxfacelm.Landmarker(args.model).track(args.video):
        for face_id, eyes in zip(frame.faces.ids, frame.faces.eye_openness, strict=True):
            tracks[face_id].append((frame.time, eyes.max()))  # A wink leaves one eye open.
    if not tracks:
        raise SystemExit("no face was found")

    figure = Figure(figsize=(10, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="seconds", ylabel="eye aspect ratio")
    for face_id, track in tracks.items():
        times, openness = np.array(track).T
        blinks = find_blinks(openness)
        print(f"face {face_id}: {len(blinks)} blinks, at {times[blinks].round(2).tolist()} s")
        axes.plot(times, openness, "-v", markevery=blinks, label=f"face {face_id}")
    axes.set_ylim(bottom=0)
    axes.legend()
    figure.savefig(args.plot)


if __name__ == "__main__":
    main()
