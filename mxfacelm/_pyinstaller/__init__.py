"""Tells PyInstaller, through an entry point in setup.py, where this package's hook is."""

from pathlib import Path


def hook_folders() -> list[str]:
    """Return the folders in which PyInstaller should look for hooks."""
    return [str(Path(__file__).parent)]
