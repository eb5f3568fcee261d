"""Converters from the data sets, laid out as their makers ship them, to record sets."""
