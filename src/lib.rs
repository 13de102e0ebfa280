//! The sensor job and its test data, for the `sensors` program, its tests and its benchmarks.

pub mod generator;
pub mod job;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/topologies.md")]
#[doc = include_str!("../docs/time.md")]
#[doc = include_str!("../docs/processors.md")]
#[doc = include_str!("../docs/stream-joins.md")]
struct ExamplesInTheDocs;
