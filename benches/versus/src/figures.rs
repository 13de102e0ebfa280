//! What a run to the end of its input is judged by.

use std::fmt;

#[derive(Clone, Copy)]
pub(crate) struct Figures {
    pub(crate) per_second: f64,
    pub(crate) per_cpu_second: f64,
    pub(crate) peak_mib: f64,
}

/// Of at least one value.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

impl Figures {
    pub(crate) fn median(runs: &[Self]) -> Self {
        Self {
            per_second: median(runs.iter().map(|run| run.per_second)),
            per_cpu_second: median(runs.iter().map(|run| run.per_cpu_second)),
            peak_mib: median(runs.iter().map(|run| run.peak_mib)),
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
