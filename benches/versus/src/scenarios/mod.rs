//! What is compared.

mod crash;
mod large_state;
mod latency;
mod operators;
mod race;
mod restore;
mod throughput;

use tidemill::BoxError;

use crate::cluster::Cluster;

#[derive(clap::Subcommand)]
pub(crate) enum Scenario {
    /// Records a second, against Kafka Streams' in-memory store
    Throughput(throughput::Throughput),
    /// Records a second and peak memory with more state than memory, against RocksDB
    LargeState(large_state::LargeState),
    /// The time to rebuild the state from its changelog, and Tidemill's to carry on after a SIGKILL
    Restore(restore::Restore),
    /// The time from a reading to its committed result, and the CPU that an idle job takes
    Latency(latency::Latency),
    /// Records a second through aggregates and joins
    Operators(operators::Operators),
}

impl Scenario {
    pub(crate) fn run(&self, cluster: &Cluster) -> Result<(), BoxError> {
        match self {
            Self::Throughput(scenario) => scenario.run(cluster),
            Self::LargeState(scenario) => scenario.run(cluster),
            Self::Restore(scenario) => scenario.run(cluster),
            Self::Latency(scenario) => scenario.run(cluster),
            Self::Operators(scenario) => scenario.run(cluster),
        }
    }
}
