//! The algorithms of graph-sampling, generic over a backend.
