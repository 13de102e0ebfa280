//! What each customer has paid per window, for tests under faults.
//!
//! Orders and payments come from any till. Both are repartitioned by order and joined, and the result is
//! repartitioned by customer. Nothing has a grace period, so a record that overtakes another shows.

mod trade;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tidemill::codecs::{Int64, Json, Utf8};
use tidemill::{JoinWindow, Topic, Topology, Tumbling, Windowed, WindowedKey};

pub use trade::Trade;

const TIME_TO_PAY: Duration = Duration::from_secs(10);
const WINDOW: Duration = Duration::from_secs(2);

/// What a till reports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// An order's id, and its customer.
    Placed(String, String),
    /// An order's id, and the cents.
    Paid(String, i64),
}

/// A topic of events by till.
pub fn events(name: &str) -> Topic<String, Event> {
    Topic::new(name, Utf8, Json::new())
}

/// A topic of cents by customer and window.
pub fn totals(name: &str) -> Topic<Windowed<String>, i64> {
    Topic::new(name, WindowedKey::time(Utf8, WINDOW), Int64)
}

/// The job, between the topics of these names.
pub fn topology(input: &str, output: &str) -> Topology {
    let app = Topology::new();
    let events = app.stream(&events(input));
    let orders = events.clone().flat_map(|_, event| match event {
        Event::Placed(order, customer) => Some((order, customer)),
        Event::Paid(..) => None,
    });
    let payments = events.flat_map(|_, event| match event {
        Event::Paid(order, cents) => Some((order, cents)),
        Event::Placed(..) => None,
    });
    orders
        .with_key_codec(Utf8)
        .with_value_codec(Utf8)
        .join(
            "paid",
            payments.with_key_codec(Utf8).with_value_codec(Int64),
            JoinWindow::between(Duration::ZERO, TIME_TO_PAY),
            |customer, cents| (customer.clone(), *cents),
        )
        .map(|_, by_customer| by_customer)
        .with_key_codec(Utf8)
        .with_value_codec(Int64)
        .group_by_key()
        .window(Tumbling::of(WINDOW))
        .reduce("totals", |total, cents| total + cents)
        .on_close()
        .to(&totals(output));
    app
}
