"""68 3-D facial landmarks in photos and video."""

from mxfacelm.errors import Error
from mxfacelm.faces import Faces
from mxfacelm.landmarker import Landmarker

__all__ = ["Error", "Faces", "Landmarker"]
