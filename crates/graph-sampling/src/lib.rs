//! Fast, reproducible mini-batch sampling for graph neural networks, on CPU and GPU.
