//! The sensor job and its test data, for the `sensors` program, its tests and its benchmarks.

pub mod generator;
pub mod job;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/topologies.md")]
struct ExamplesInTheDocs;
