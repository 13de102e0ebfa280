//! Times a process from outside, by the offsets that it has committed.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use procfs::process::Process;
use rustix::process::{Pid, Signal, kill_process};
use tidemill::BoxError;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);
const STALL_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(crate) struct Figures {
    pub(crate) per_second: f64,
    per_cpu_second: f64,
    peak_mib: f64,
}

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

/// Runs the command until `committed` reaches `total`. The rates cover the time from the first commit
/// at or past half of that, so start-up and warm-up do not count.
pub(crate) fn measure(
    mut command: Command,
    output: &Path,
    total: u64,
    committed: impl Fn() -> Result<Vec<u64>, BoxError>,
) -> Result<Figures, BoxError> {
    let log = File::create(output)?;
    let mut child = command.stdout(log.try_clone()?).stderr(log).spawn()?;
    let figures = watch(&child, total, committed);
    kill_process(Pid::from_child(&child), if figures.is_ok() { Signal::TERM } else { Signal::KILL })?;
    child.wait()?;
    figures.map_err(|error| format!("{error}\n{}", fs::read_to_string(output).unwrap_or_default()).into())
}

fn watch(
    child: &Child,
    total: u64,
    committed: impl Fn() -> Result<Vec<u64>, BoxError>,
) -> Result<Figures, BoxError> {
    // The child is not reaped until afterwards, so its CPU time can be read even once it has exited.
    let process = Process::new(child.id().cast_signed())?;
    let (mut commits, mut peak_kib, started) = (Vec::<Sample>::new(), 0, Instant::now());
    loop {
        let has_exited = process.stat()?.state == 'Z';
        let (committed, time, stat) = (committed()?, Instant::now(), process.stat()?);
        let cpu_seconds = (stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64;
        let sample = Sample { committed, time, cpu_seconds };
        peak_kib = peak_kib.max(process.status()?.vmhwm.unwrap_or(0));

        let (before, last_change) = commits.last().map_or((0, started), |last| (last.total(), last.time));
        let now = sample.total();
        if now > before {
            commits.push(sample);
        } else if has_exited || time - last_change > STALL_LIMIT {
            return Err(format!("stopped after {now} of {total} readings").into());
        }
        if now >= total {
            return second_half(&commits, peak_kib as f64 / 1024.0).ok_or_else(|| {
                "no commit fell between half of the input and all of it; use more readings".into()
            });
        }
        thread::sleep(SAMPLE_INTERVAL);
    }
}

fn second_half(commits: &[Sample], peak_mib: f64) -> Option<Figures> {
    let (last, earlier) = commits.split_last()?;
    let index = earlier.iter().position(|sample| sample.total() >= last.total() / 2)?;
    let half = &commits[index];
    let done: f64 = (0..last.committed.len()).map(|partition| progress(commits, index, partition)).sum();
    let records = last.total() as f64 - done;
    Some(Figures {
        per_second: records / (last.time - half.time).as_secs_f64(),
        per_cpu_second: records / (last.cpu_seconds - half.cpu_seconds),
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

impl Figures {
    pub(crate) fn median(runs: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| {
            let mut values: Vec<_> = runs.iter().map(figure).collect();
            values.sort_by(f64::total_cmp);
            values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
        };
        Self {
            per_second: median(|run| run.per_second),
            per_cpu_second: median(|run| run.per_cpu_second),
            peak_mib: median(|run| run.peak_mib),
        }
    }

    pub(crate) fn relative_to(&self, other: &Self) -> String {
        let (rate, cpu_rate) =
            (self.per_second / other.per_second, self.per_cpu_second / other.per_cpu_second);
        format!(
            "{rate:>8.2}x records/s {cpu_rate:>8.2}x per CPU-second {:>5.2}x memory",
            self.peak_mib / other.peak_mib
        )
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { per_second, per_cpu_second, peak_mib } = self;
        write!(f, "{per_second:>9.0} records/s {per_cpu_second:>9.0} per CPU-second {peak_mib:>6.0} MiB")
    }
}
