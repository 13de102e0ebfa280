use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use tidemill::Windowed;
use tidemill::log::RecordTime;

use crate::{Event, TIME_TO_PAY, WINDOW};

const TILLS: u32 = 64;
const CUSTOMERS: u32 = 200;

/// With ids this long, the join's state is more than a small instance may keep in memory.
const ID_BYTES: usize = 1000;

/// A window closes only when later records reach its task, so the last ones may still be open.
const LAST_EVENTS: u32 = 400;

/// Endless events in time order, each with its till, and a plain model of what must become of them.
pub struct Trade {
    random: Rng,
    start: RecordTime,
    pace: Duration,
    count: u32,
    /// The number, customer and time of each order that is still to be paid.
    unpaid: Vec<(u32, String, RecordTime)>,
    /// By the window's start and the customer.
    totals: BTreeMap<(i64, String), i64>,
}

impl Trade {
    /// An event comes every `pace`. Under a millisecond, several share a timestamp.
    pub fn new(seed: u64, start: RecordTime, pace: Duration) -> Self {
        Self {
            random: Rng::with_seed(seed),
            start,
            pace,
            count: 0,
            unpaid: Vec::new(),
            totals: BTreeMap::new(),
        }
    }

    /// Returns how many results there are, if each is the model's, comes once, and none is missing.
    pub fn check(&self, results: Vec<(Windowed<String>, i64)>) -> Result<usize, String> {
        let (count, mut left) = (results.len(), self.totals.clone());
        for (Windowed { key, window }, cents) in results {
            let expected = left.remove(&(window.start.0, key.clone()));
            if expected != Some(cents) {
                return Err(format!("{key} has {cents} in {window:?}, and the model has {expected:?} left"));
            }
        }
        let settled = self.time_of(self.count.saturating_sub(LAST_EVENTS));
        match left.first_key_value() {
            Some(((start, key), _)) if settled.since(RecordTime(*start)) >= WINDOW => {
                Err(format!("{key} has no result for the window from {start}, and it is past {}", settled.0))
            }
            _ => Ok(count),
        }
    }

    fn time_of(&self, event: u32) -> RecordTime {
        RecordTime(self.start.0 + (self.pace * event).as_millis() as i64)
    }

    fn place(&mut self, now: RecordTime) -> Event {
        let customer = format!("customer-{}", self.random.u32(..CUSTOMERS));
        self.unpaid.push((self.count, customer.clone(), now));
        Event::Placed(order_id(self.count), customer)
    }

    /// Unpaid orders pile up, so some payments come too late to count.
    fn pay(&mut self, now: RecordTime) -> Event {
        let (number, customer, placed) = self.unpaid.swap_remove(self.random.usize(..self.unpaid.len()));
        let cents = self.random.i64(1..100_000);
        if now.since(placed) <= TIME_TO_PAY {
            let start = now.0 - now.0 % WINDOW.as_millis() as i64;
            *self.totals.entry((start, customer)).or_default() += cents;
        }
        Event::Paid(order_id(number), cents)
    }
}

impl Iterator for Trade {
    type Item = (String, Event, RecordTime);

    fn next(&mut self) -> Option<Self::Item> {
        let now = self.time_of(self.count);
        let is_payment = !self.unpaid.is_empty() && self.random.u8(..100) < 47;
        let event = if is_payment { self.pay(now) } else { self.place(now) };
        self.count += 1;
        Some((format!("till-{}", self.random.u32(..TILLS)), event, now))
    }
}

fn order_id(number: u32) -> String {
    format!("{number:.<ID_BYTES$}")
}
