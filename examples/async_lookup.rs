//! Asks a slow HTTP service for each item's price, several at a time: `cargo run --example async_lookup`.
//!
//! The example starts that service itself, on loopback.

use std::thread;
use std::time::Duration;

use tidemill::codecs::Utf8;
use tidemill::log::RecordTime;
use tidemill::{BoxError, Calls, Embedded, Fault, Topic, Topology};
use tiny_http::{Response, Server};
use ureq::Agent;

/// The customer and the item.
const ORDERS: [(&str, &str); 5] =
    [("ada", "flour"), ("ben", "oats"), ("ada", "rye"), ("cy", "caviar"), ("dot", "flour")];

fn run() -> Result<Vec<String>, BoxError> {
    let (orders, bills) = (Topic::new("orders", Utf8, Utf8), Topic::new("bills", Utf8, Utf8));
    let (service, client) =
        (start_price_service()?, Agent::from(Agent::config_builder().proxy(None).build()));

    let app = Topology::new();
    let calls = Calls::at_most(8).timeout(Duration::from_secs(10)).in_input_order();
    app.stream(&orders)
        .map_async("priced", calls, move |_, item| match client.get(format!("{service}/{item}")).call() {
            Ok(answer) => Ok(format!("{item} for {} cents", answer.into_body().read_to_string()?)),
            // A plain error makes the record a dead letter, and a passing fault is tried again.
            Err(ureq::Error::StatusCode(404)) => Err(format!("{item} has no price").into()),
            Err(error) => Err(Fault::passing(error).into()),
        })
        .to(&bills);

    let mut job = Embedded::start(app)?;
    let mut writer = job.writer(&orders)?;
    for (customer, item) in ORDERS {
        writer.send(&customer.into(), &item.into(), RecordTime(0))?;
    }
    writer.flush()?;
    job.finish()?;

    let mut report = Vec::new();
    job.take(bills.name(), |record| {
        let (customer, bill) = bills.decode(&record)?;
        report.push(format!("{customer}: {bill}"));
        Ok::<_, BoxError>(())
    })?;
    report.extend(job.take_dead_letters()?.iter().map(|letter| format!("set aside: {}", letter.cause)));
    Ok(report)
}

/// Returns its URL. Each answer takes 100 ms.
fn start_price_service() -> Result<String, BoxError> {
    let server = Server::http("127.0.0.1:0")?;
    let url = format!("http://{}", server.server_addr());
    thread::spawn(move || {
        for request in server.incoming_requests() {
            let (status, cents) = match request.url() {
                "/flour" => (200, "180"),
                "/oats" => (200, "240"),
                "/rye" => (200, "310"),
                _ => (404, ""),
            };
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(100));
                request.respond(Response::from_string(cents).with_status_code(status))
            });
        }
    });
    Ok(url)
}

fn main() -> Result<(), BoxError> {
    println!("{}", run()?.join("\n"));
    Ok(())
}

#[test]
fn known_items_are_priced_in_order_and_an_unknown_one_is_set_aside() {
    let expected = [
        "ada: flour for 180 cents",
        "ben: oats for 240 cents",
        "ada: rye for 310 cents",
        "dot: flour for 180 cents",
        "set aside: a call of priced: caviar has no price",
    ];
    assert_eq!(run().unwrap(), expected);
}
