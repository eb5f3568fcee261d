"""Trackers: they follow faces from frame to frame."""
