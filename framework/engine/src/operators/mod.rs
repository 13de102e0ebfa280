//! The operators: inherent methods of `Topology` and `Stream`, a file each.

mod branch;
mod filter;
mod flat_map;
mod map;
mod merge;
mod process;
mod repartition;
mod sink;
mod source;
mod source_by_key;

pub use process::Context;
pub(crate) use source::Source;
pub(crate) use source_by_key::split_origin;
