import runpy
from pathlib import Path

import mxfacelm
from mxfacelm._pyinstaller import hook_folders


def test_the_hook_collects_the_weights_and_the_modules_that_are_imported_by_name():
    hook = runpy.run_path(str(Path(hook_folders()[0]) / "hook-mxfacelm.py"))
    shipped = {Path(folder) / Path(file).name for file, folder in hook["datas"]}
    package = Path(mxfacelm.__file__).parent
    weights = [path for path in (package / "weights").rglob("*") if path.is_file()]
    weights.remove(package / "weights" / "paper" / "weights.params")  # The wheel lacks it too.
    assert weights and {path.relative_to(package.parent) for path in weights} <= shipped
    assert Path("cv2/data/haarcascade_frontalface_alt.xml") in shipped
    assert {"mxfacelm.infer", "mxfacelm.outputs.hdf5"} <= set(hook["hiddenimports"])
