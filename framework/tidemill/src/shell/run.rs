use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::state_dir::StateDir;
use super::{ClusterArgs, MemoryArgs};
use crate::{BoxError, Error, Job, JobSettings, SystemClock, Topology, Totals};

/// Each worker has clients and buffers of its own, which a large machine should not multiply unasked.
const MAX_DEFAULT_THREADS: usize = 8;

/// The flags of a command that runs a topology on Kafka.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Running")]
pub struct RunArgs {
    /// Where this instance keeps its state and its identity; each instance needs its own
    #[arg(long, value_name = "DIR", default_value = ".tidemill")]
    state_dir: PathBuf,

    /// Worker threads [default: one for each core, up to 8]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    #[command(flatten)]
    memory: MemoryArgs,

    /// Keep copies of the other instances' state, so that taking over from one is quick
    #[arg(long)]
    standby: bool,

    /// Process what the input holds now, commit, and exit
    #[arg(long)]
    stop_at_end: bool,

    /// Make dead letters even if no record of the input decodes
    #[arg(long)]
    skip_format_check: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl RunArgs {
    /// Runs until SIGINT or SIGTERM, or to the end of the input if that was asked for.
    pub fn run(&self, topology: Topology) -> Result<(), BoxError> {
        let mut settings = JobSettings::new(&self.cluster.application_id);
        settings.stop_at_end = self.stop_at_end;
        settings.check_formats = !self.skip_format_check;
        settings.memory = self.memory.bytes();
        settings.standby = self.standby;
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        settings.workers = self.threads.map_or(cores.min(MAX_DEFAULT_THREADS), NonZeroUsize::get);

        // The id becomes part of a path.
        settings.check()?;
        let log = self.cluster.connect()?;
        let state = StateDir::open(&self.state_dir, &self.cluster.application_id)?;
        settings.state_dir = Some(state.stores());
        let job = Job::prepare(topology, settings, log, Arc::new(SystemClock))?;
        job.run(state.instance(), &*stop_on_signals()?).map_err(suggest_skipping)?;

        let Totals { records, dead_letters, .. } = job.totals();
        tracing::info!(
            "stopped after {records} records, of which {dead_letters} went to {}",
            job.dead_letter_topic()
        );
        Ok(())
    }
}

/// The first signal asks for a clean stop, and a second ends the process at once.
fn stop_on_signals() -> std::io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

fn suggest_skipping(error: Error) -> Error {
    match error {
        Error::WrongFormat { failures, first, fault } if fault.help().is_none() => {
            let fault = fault
                .with_help("check the format; if it is right, --skip-format-check makes them dead letters");
            Error::WrongFormat { failures, first, fault }
        }
        other => other,
    }
}
