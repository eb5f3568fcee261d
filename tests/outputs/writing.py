"""Writing frames in one result format."""

from mxfacelm.outputs.formats import FORMATS, Subject


def write(kind, path, frames, source="in/a.jpg", num_points=68, **subject):
    with FORMATS[kind].writer(path, Subject(source, num_points, threads=1, **subject)) as add:
        for frame in frames:
            add(frame)
    return path
