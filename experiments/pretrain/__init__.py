"""Pre-training on GPUs that MXNet cannot drive (H100 and later).

`pack` writes a recipe's Gluon graph, loss included; `run` takes gradient steps on that graph in
PyTorch, with the project's own samplers; `unpack` turns the result into Gluon parameters for
`mxfacelm train --init`. On a GPU that MXNet drives, `mxfacelm train --gpus` does all of this.
"""
