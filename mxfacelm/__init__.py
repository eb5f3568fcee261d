"""68 facial landmarks, in 3-D and 2-D, in photos and video."""

from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.geometry.layouts import PARTS
from mxfacelm.landmarker import Landmarker
from mxfacelm.outputs.alignment import align
from mxfacelm.outputs.drawing import draw

__version__ = "0.3.0"
__all__ = ["PARTS", "Error", "Faces", "Landmarker", "__version__", "align", "draw"]
