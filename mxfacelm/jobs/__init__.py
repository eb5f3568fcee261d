"""The work of the `infer` command: many inputs become result files, on one core or a cluster.

`run` starts a job. `inputs` lists its tasks, and `spread` hands them to a `pool` or a `cluster`.
A `worker` does each task. It uses `claims` to put results into the output folder without harming
other files, guided by the `receipts` there and by the `reuse` key.
"""
