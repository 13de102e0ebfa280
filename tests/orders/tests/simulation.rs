//! The job against its model, with no broker.

use std::time::Duration;

use orders::{Trade, events, topology, totals};
use tidemill::log::RecordTime;
use tidemill::{BoxError, Simulator};

#[test]
fn input_in_time_order_gives_the_models_totals_and_nothing_late() -> Result<(), BoxError> {
    for seed in 0..5 {
        let mut simulator = Simulator::new(seed, || topology("in", "out"))?;
        let mut trade = Trade::new(seed, RecordTime(0), Duration::from_millis(50));
        for (till, event, time) in trade.by_ref().take(1200) {
            simulator.pipe_at(&events("in"), till, event, time)?;
        }
        simulator.settle()?;
        assert_eq!(simulator.dead_letters()?.first(), None, "seed {seed}");
        let results = trade.check(simulator.read(&totals("out"))?);
        assert!(results.as_ref().is_ok_and(|&count| count > 200), "seed {seed}: {results:?}");
    }
    Ok(())
}
