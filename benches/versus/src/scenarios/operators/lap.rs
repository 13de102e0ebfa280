//! Times a job whose work does not end with its input's offsets, since more waits in its internal topics.

use std::slice;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tidemill::BoxError;

use crate::application::Application;
use crate::cluster::Cluster;
use crate::figures::Figures;
use crate::job::Job;

/// The ends of the names of an application's topics that its group does not read.
const UNREAD: [&str; 3] = ["-changelog", "-dead-letters", "-manifest"];

/// Longer than either side's fetches wait. One that was answered with the first new records would show the
/// job a part of its input as if it were all.
const FETCH_WAIT: Duration = Duration::from_millis(700);

struct Sample {
    time: Instant,
    cpu_seconds: f64,
}

impl Sample {
    fn of(job: &Job) -> Result<Self, BoxError> {
        Ok(Self { time: Instant::now(), cpu_seconds: job.cpu_seconds()? })
    }
}

/// Lets the job finish the warm-up that its input holds, pauses it while `write` adds so many records, and
/// times it from then until its last results are committed.
pub(super) fn lap(
    cluster: &Cluster,
    application: &Application<'_>,
    job: &Job,
    records: usize,
    write: impl FnOnce() -> Result<(), BoxError>,
) -> Result<Figures, BoxError> {
    drain(cluster, application, job)?;
    job.signal(Signal::STOP)?;
    std::thread::sleep(FETCH_WAIT);
    write()?;
    let first = Sample::of(job)?;
    job.signal(Signal::CONT)?;
    let last = drain(cluster, application, job)?;
    Ok(Figures {
        per_second: records as f64 / (last.time - first.time).as_secs_f64(),
        per_cpu_second: records as f64 / (last.cpu_seconds - first.cpu_seconds),
        peak_mib: job.peak_mib()?,
    })
}

/// Waits until nothing is left in any topic that the job reads. It returns when the output last grew, since
/// a job may take one more commit only to step over transaction markers.
fn drain(cluster: &Cluster, application: &Application<'_>, job: &Job) -> Result<Sample, BoxError> {
    application.wait_for_commit_of(cluster.ends(&application.inputs)?.iter().sum(), job)?;
    let mut sources = cluster.topics(&format!("{}-", application.output.name))?;
    sources.retain(|topic| !UNREAD.iter().any(|suffix| topic.name.ends_with(suffix)));

    let (mut last, mut results, mut committed) = (Sample::of(job)?, Vec::new(), Vec::new());
    loop {
        let (before, mut is_drained) = (committed.clone(), false);
        job.wait_until("a commit on the internal topics", || {
            // In this order, the ends include whatever the commits have written.
            committed = application.committed_of(&sources)?;
            is_drained = committed == cluster.ends(&sources)?;
            let ends = cluster.ends(slice::from_ref(&application.output))?;
            if ends != results {
                (last, results) = (Sample::of(job)?, ends);
            }
            Ok(is_drained || committed != before)
        })?;
        if is_drained {
            return Ok(last);
        }
    }
}
