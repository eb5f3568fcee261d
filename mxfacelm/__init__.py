"""68 3-D facial landmarks in photos and video."""

from mxfacelm.errors import Error
from mxfacelm.faces import Faces

__all__ = ["Error", "Faces"]
