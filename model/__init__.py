"""Networks, sampling, training loops and metrics: tensors in, tensors out."""
