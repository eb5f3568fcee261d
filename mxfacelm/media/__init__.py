"""Reading photos and video, drawing faces, and writing results.

Modules that import a slow library (Pillow, PyAV, h5py) are imported only where they are needed.
"""
