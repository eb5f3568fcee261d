"""Converts public data sets and people's own labelled faces to record sets.

`datasets` lists the converters. Each public data set has a module here, and the readers of general
label formats are in `own`.
"""
