"""The labelled sample type, and the metrics, protocols and plots that measure models on it."""
