"""The `infer` command's work: many inputs to result files, on one core or on a cluster."""
