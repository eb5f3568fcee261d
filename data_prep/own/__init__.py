"""Readers for the label formats that people bring their own data in.

Each reader yields `Face`s, which name their image but do not hold it. `loading` then joins each
face with its image, and `data_prep.mirror` works out which points are left and right partners.
"""
