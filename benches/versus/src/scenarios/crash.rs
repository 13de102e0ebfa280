//! From a SIGKILL under load, with the disk intact, to the next results. Tidemill alone.

use std::iter::zip;
use std::num::NonZeroU32;
use std::thread;
use std::time::Duration;

use tidemill::BoxError;

use crate::application::Application;
use crate::contender::Contender;
use crate::digest::Referee;
use crate::figures::median;
use crate::input::Input;
use crate::job::Job;
use crate::population::Population;

#[derive(clap::Args)]
pub(super) struct Crashes {
    /// For each SIGKILL, how many milliseconds Tidemill has been at work on all partitions
    #[arg(long, value_delimiter = ',', default_value = "200,700,1300,2100,3400")]
    kills: Vec<u64>,
    /// How many readings wait for it; they must outlast the kills
    #[arg(long, default_value_t = 20_000_000)]
    backlog: usize,
}

impl Crashes {
    /// The application has all of the population's sensors on disk.
    pub(super) fn run(
        &self,
        application: &Application<'_>,
        input: &mut Input<'_>,
        population: Population,
        sensors: NonZeroU32,
    ) -> Result<(), BoxError> {
        println!("from a start after SIGKILL to committed results, with a backlog of {}", self.backlog);
        input.append(population.take(self.backlog))?;
        let (mut job, _) = resume(application, input)?;
        let mut recoveries = Vec::new();
        for &millis in &self.kills {
            thread::sleep(Duration::from_millis(millis));
            drop(job);
            let (successor, [first, all]) = resume(application, input)?;
            println!(
                "  killed after {millis:>5} ms: the first in {first:.2} s, on all partitions in {all:.2} s"
            );
            recoveries.push([first, all]);
            job = successor;
        }
        job.stop()?;

        for (index, what) in ["the first", "on all partitions"].into_iter().enumerate() {
            let seconds = recoveries.iter().map(|recovery| recovery[index]);
            println!(
                "  {what}: median {:.2} s, worst {:.2} s",
                median(seconds.clone()),
                seconds.fold(0.0, f64::max)
            );
        }
        let due = application.committed()?.iter().sum::<u64>() - u64::from(sensors.get());
        Referee::expecting(Some(due)).check(&Contender::TIDEMILL, application.digest()?)?;
        println!("  {due} results, as many as committed readings of known sensors");
        Ok(())
    }
}

/// Starts the job, and gives the seconds until it has committed on one partition, and on all.
fn resume(application: &Application<'_>, input: &Input<'_>) -> Result<(Job, [f64; 2]), BoxError> {
    let job = application.start(&Contender::TIDEMILL, None)?;
    // Asked only now, since the answer waits for the new process to settle a commit that the kill cut short.
    let before = application.committed()?;
    if zip(&before, input.ends()?).any(|(&committed, end)| committed == end) {
        return Err("a partition's backlog ran out before the last kill; raise --backlog".into());
    }
    let seconds_until_moved = |partitions: usize| {
        let seen = job.wait_until(&format!("new commits on {partitions} partitions"), || {
            Ok(zip(application.committed()?, &before).filter(|(now, before)| now > before).count()
                >= partitions)
        })?;
        Ok::<_, BoxError>((seen - job.started).as_secs_f64())
    };
    let seconds = [seconds_until_moved(1)?, seconds_until_moved(before.len())?];
    Ok((job, seconds))
}
