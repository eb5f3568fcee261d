import mxfacelm.nets  # noqa: F401 (it makes MXNet importable, so it comes before any test's imports)
