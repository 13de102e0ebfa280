//! Times a process from outside, by the offsets that it has committed.

use std::ops::Range;
use std::time::{Duration, Instant};

use tidemill::BoxError;

use crate::application::Application;
use crate::contender::Contender;
use crate::figures::Figures;

const REPORT_INTERVAL: Duration = Duration::from_secs(30);

struct Sample {
    /// By partition.
    committed: Vec<u64>,
    time: Instant,
    cpu_seconds: f64,
}

impl Sample {
    fn total(&self) -> u64 {
        self.committed.iter().sum()
    }
}

/// Runs a contender to the end of `timed`, which is that of the input. The rates cover the time from the
/// first commit in that range, so start-up and warm-up do not count.
pub(crate) fn measure(
    application: &Application<'_>,
    contender: &Contender,
    timed: &Range<u64>,
) -> Result<Figures, BoxError> {
    let job = application.start(contender, Some(timed.end))?;
    let (mut commits, mut done, mut peak_mib, mut reported) = (Vec::new(), 0, 0.0_f64, job.started);
    while done < timed.end {
        let mut committed = Vec::new();
        let time = job.wait_until(&format!("a commit past {done} of {} readings", timed.end), || {
            peak_mib = peak_mib.max(job.peak_mib()?);
            committed = application.committed()?;
            Ok(committed.iter().sum::<u64>() > done)
        })?;
        let sample = Sample { committed, time, cpu_seconds: job.cpu_seconds()? };
        done = sample.total();
        commits.push(sample);
        if time - reported >= REPORT_INTERVAL {
            println!("    {done} readings after {:.0?}, {peak_mib:.0} MiB", time - job.started);
            reported = time;
        }
    }
    job.stop()?;
    rates_from(timed.start, &commits, peak_mib)
        .ok_or_else(|| "only the last commit fell into the timed part; use more readings".into())
}

fn rates_from(start: u64, commits: &[Sample], peak_mib: f64) -> Option<Figures> {
    let (last, earlier) = commits.split_last()?;
    let index = earlier.iter().position(|sample| sample.total() >= start)?;
    let first = &commits[index];
    let done: f64 = (0..last.committed.len()).map(|partition| progress(commits, index, partition)).sum();
    let records = last.total() as f64 - done;
    Some(Figures {
        per_second: records / (last.time - first.time).as_secs_f64(),
        per_cpu_second: records / (last.cpu_seconds - first.cpu_seconds),
        peak_mib,
    })
}

/// How far a partition had been processed at one commit. If that was another thread's, it was somewhere
/// between two commits of its own, and counting from the earlier one would flatter the faster job more.
fn progress(commits: &[Sample], index: usize, partition: usize) -> f64 {
    let offset = commits[index].committed[partition];
    let reaching = |least| commits.iter().find(|sample| sample.committed[partition] >= least);
    let Some((from, to)) = reaching(offset).zip(reaching(offset + 1)) else { return offset as f64 };
    let share = (commits[index].time - from.time).div_duration_f64(to.time - from.time);
    offset as f64 + share * (to.committed[partition] - offset) as f64
}
