//! Records a second with more state than Tidemill may hold in memory.

use std::num::{NonZeroU32, NonZeroUsize};

use sensors_formats::Format;
use tidemill::BoxError;

use super::race::Race;
use crate::cluster::Cluster;
use crate::contender::Contender;
use crate::digest::Referee;
use crate::input::Input;
use crate::population::Population;

#[derive(clap::Args)]
pub(crate) struct LargeState {
    /// Each has a first reading, which is not timed
    #[arg(long, default_value = "20000000")]
    sensors: NonZeroU32,
    /// How many readings of random sensors follow
    #[arg(long, default_value_t = 10_000_000)]
    timed: u32,
    /// How often each runs; the medians are compared
    #[arg(long, default_value = "1")]
    rounds: NonZeroUsize,
}

impl LargeState {
    pub(super) fn run(&self, cluster: &Cluster) -> Result<(), BoxError> {
        let Self { sensors, timed, rounds } = *self;
        println!("protobuf: a reading of each of {sensors} sensors, then {timed} that are timed");
        let mut input = Input::create(cluster, Format::Protobuf)?;
        input.append(Population::new(sensors).take(sensors.get() as usize + timed as usize))?;

        let ours = Contender::Tidemill { flags: "--memory 256MiB" };
        let theirs = Contender::tuned("RocksDB", "-Xmx1g store=rocksdb cache=false");
        let race = Race { input: &input, timed: sensors.get().into()..input.readings };
        race.run([&ours, &theirs], rounds, Referee::expecting(Some(timed.into())))?;
        input.discard()
    }
}
