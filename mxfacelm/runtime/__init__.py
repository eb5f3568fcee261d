"""A trained model as "batch in, arrays out", on ONNX Runtime or MXNet."""
