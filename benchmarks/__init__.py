"""Measures speed and steadiness beside other tools. `make bench` runs it."""
