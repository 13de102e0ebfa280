//! The sensor job and its test data, for the `sensors` program, its tests and its benchmarks.

pub mod generator;
pub mod job;
