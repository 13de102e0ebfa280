//! The operators: inherent methods of `Topology` and `Stream`, a file each.

mod branch;
mod deduplicate;
mod dynamic_sink;
mod filter;
mod flat_map;
mod inspect;
mod map;
mod merge;
mod repartition;
mod repartition_as;
mod sink;
mod source;
mod source_by_key;

pub use repartition_as::Repartition;
pub(crate) use source::Source;
pub(crate) use source_by_key::split_origin;
