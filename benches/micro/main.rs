//! Times the codecs, the logic, the topology and stores, with no broker.

mod codecs;
mod job;
mod store;
mod workload;

use std::time::Duration;

use criterion::Criterion;
use tidemill::BoxError;

fn main() -> Result<(), BoxError> {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_millis(1500))
        .configure_from_args();
    codecs::bench(&mut criterion)?;
    job::bench(&mut criterion);
    store::bench(&mut criterion);
    criterion.final_summary();
    Ok(())
}
