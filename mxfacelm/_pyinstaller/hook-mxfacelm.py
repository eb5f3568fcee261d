"""What a PyInstaller build needs, but can't find by following import statements."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

datas = [
    *collect_data_files("mxfacelm", subdir="weights", excludes=["**/paper/*.params"]),
    *collect_data_files("cv2", includes=["data/haarcascade_*.xml"]),  # Viola-Jones reads these.
]
hiddenimports = ["mxfacelm.infer", *collect_submodules("mxfacelm.outputs")]
# Where MXNet and Dask are installed, following these imports would add hundreds of megabytes.
excludedimports = ["mxfacelm.nets", "distributed"]
