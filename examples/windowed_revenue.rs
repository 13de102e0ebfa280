//! Each shop's revenue per minute, given once when the minute has closed: `cargo run --example windowed_revenue`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tidemill::codecs::{Int64, Json, Utf8};
use tidemill::log::RecordTime;
use tidemill::{BoxError, TestDriver, Topic, Topology, Tumbling, Windowed, WindowedKey};

const MINUTE: Duration = Duration::from_secs(60);
const GRACE: Duration = Duration::from_secs(10);

/// The second, the shop and the cents, in the order of arrival.
const SALES: [(i64, &str, i64); 7] = [
    (5, "harbour", 450),
    (20, "market", 1200),
    (62, "harbour", 300),
    // Out of order, but within the grace period.
    (58, "harbour", 150),
    (75, "market", 800),
    // Its minute has closed.
    (59, "market", 999),
    (90, "harbour", 700),
];

#[derive(Clone, Default, Serialize, Deserialize)]
struct Revenue {
    sales: u32,
    cents: i64,
}

fn run() -> Result<Vec<String>, BoxError> {
    let (sales, late_sales) = (Topic::new("sales", Utf8, Int64), Topic::new("late-sales", Utf8, Int64));
    let revenues = Topic::new("revenues", WindowedKey::time(Utf8, MINUTE), Json::new());

    let app = Topology::new();
    app.stream(&sales)
        .group_by_key()
        .window(Tumbling::of(MINUTE).grace(GRACE))
        .on_late(|late| late.to(&late_sales))
        .aggregate("revenue", Json::new(), Revenue::default, |revenue, cents| {
            revenue.sales += 1;
            revenue.cents += cents;
        })
        .on_close()
        .to(&revenues);

    let mut driver = TestDriver::new(app)?;
    for (second, shop, cents) in SALES {
        driver.pipe_at(&sales, shop, cents, RecordTime(second * 1000))?;
    }
    // No later sale comes to close the last minute.
    driver.finish()?;

    let mut report = Vec::new();
    for (Windowed { key: shop, window }, Revenue { sales, cents }) in driver.read(&revenues)? {
        report.push(format!("minute {}: {shop} sold {sales} for {cents} cents", window.start.0 / 60_000));
    }
    for (shop, cents) in driver.read(&late_sales)? {
        report.push(format!("too late: {cents} cents from {shop}"));
    }
    Ok(report)
}

fn main() -> Result<(), BoxError> {
    println!("{}", run()?.join("\n"));
    Ok(())
}

#[test]
fn a_minute_counts_sales_within_its_grace_and_sets_later_ones_aside() {
    let expected = [
        "minute 0: harbour sold 2 for 600 cents",
        "minute 0: market sold 1 for 1200 cents",
        "minute 1: harbour sold 2 for 1000 cents",
        "minute 1: market sold 1 for 800 cents",
        "too late: 999 cents from market",
    ];
    assert_eq!(run().unwrap(), expected);
}
