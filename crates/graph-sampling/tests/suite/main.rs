//! The generic suite: each test body runs on every backend, and demands the serial oracle's bytes.

mod primitives;
