//! Each job's input, and the comparison with its model.

use std::time::Duration;

use orders::Trade;
use sensors_model::{SensorId, SensorState};
use tidemill::codecs::Json;
use tidemill::log::RecordTime;
use tidemill::{Clock, Codec, SystemClock};

use crate::common::{Event, events};
use crate::load::{BATCH, Load};
use crate::rig::{Program, Rig, Writer};

/// After this many, either job's state is more than an instance may keep in memory.
pub(super) const FIRST_BATCHES: usize = 200;

/// Each passes through three stages, so they come at half the rate of readings.
const EVENTS_PER_BATCH: usize = BATCH / 2;

const SENSORS: u32 = 20_000;
const ID_BYTES: usize = 1000;

pub(super) trait Traffic: Send {
    fn send_batches(&mut self, writer: &mut Writer, count: usize);

    /// Lets this instance process what is left, compares with the model, and sums up.
    fn check(&self, instance: &str) -> String;
}

pub(super) fn traffic(rig: &Rig, seed: u64) -> Box<dyn Traffic + '_> {
    match rig.program {
        Program::Sensors => Box::new(Load::new(rig, events(seed, SENSORS).map(with_long_id))),
        Program::Orders => {
            // The events' time may run ahead of the clock, and must not reach the future.
            let yesterday = RecordTime(SystemClock.wall().0 - 24 * 3_600_000);
            Box::new(Orders { rig, trade: Trade::new(seed, yesterday, Duration::from_micros(500)), sent: 0 })
        }
    }
}

impl Traffic for Load<'_> {
    fn send_batches(&mut self, writer: &mut Writer, count: usize) {
        self.send_through(writer, count * BATCH);
    }

    fn check(&self, instance: &str) -> String {
        self.finish(instance);
        let results: usize = self.model.results.values().map(Vec::len).sum();
        format!("{} readings: {results} results and {} dead letters", self.sent, self.model.delayed)
    }
}

fn with_long_id((id, state): Event<SensorState>) -> Event<SensorState> {
    let id = SensorId::from(format!("{:.<ID_BYTES$}", id.as_str()).as_str());
    (id.clone(), state.map(|state| SensorState { id, ..state }))
}

struct Orders<'a> {
    rig: &'a Rig,
    trade: Trade,
    sent: u64,
}

impl Traffic for Orders<'_> {
    fn send_batches(&mut self, writer: &mut Writer, count: usize) {
        for (till, event, time) in self.trade.by_ref().take(count * EVENTS_PER_BATCH) {
            writer.send(&till.into_bytes(), &Json::new().encode_to_vec(&event).unwrap(), time).unwrap();
            self.sent += 1;
        }
        writer.flush().unwrap();
    }

    fn check(&self, instance: &str) -> String {
        let (rig, totals) = (self.rig, orders::totals(&self.rig.output));
        rig.catch_up(instance);
        assert_eq!(rig.committed(), self.sent, "the committed offsets, for the events sent");
        let letters = rig.dead_letters();
        assert!(letters.is_empty(), "{} dead letters, such as {:?}", letters.len(), letters[0]);
        let results = self.trade.check(rig.read(&rig.output, |record| totals.decode(record).unwrap()));
        format!("{} events: {} final totals and no late record", self.sent, results.unwrap())
    }
}
