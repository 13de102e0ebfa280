//! Gives each order the address that its customer has at the time: `cargo run --example enrichment`.

use serde::{Deserialize, Serialize};
use tidemill::codecs::{Json, Nullable, Utf8};
use tidemill::{BoxError, TestDriver, Topic, Topology};

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    customer: String,
    item: String,
}

#[derive(Serialize, Deserialize)]
struct Parcel {
    item: String,
    address: Option<String>,
}

fn run() -> Result<Vec<String>, BoxError> {
    let orders = Topic::new("orders", Utf8, Json::<Order>::new());
    let addresses = Topic::new("addresses", Utf8, Nullable::new(Utf8));
    let parcels = Topic::new("parcels", Utf8, Json::new());

    let app = Topology::new();
    let address_book = app.table("address-book", &addresses);
    app.stream(&orders)
        // The join then sends each order to its customer's partition, through a topic of the join's name.
        .select_key(|_, order| order.customer.clone())
        .with_key_codec(Utf8)
        .left_join_table("addressed", &address_book, |order, address| Parcel { item: order.item, address })
        .to(&parcels);

    let order = |customer: &str, item: &str| Order { customer: customer.into(), item: item.into() };
    let mut driver = TestDriver::new(app)?;
    driver.pipe(&addresses, "ada", "1 Mill Lane".to_owned())?;
    driver.pipe(&orders, "order-1", order("ada", "flour"))?;
    driver.pipe(&orders, "order-2", order("ben", "oats"))?;
    driver.pipe(&addresses, "ada", "9 Quay Street".to_owned())?;
    driver.pipe(&orders, "order-3", order("ada", "bran"))?;
    driver.pipe(&addresses, "ada", None)?;
    driver.pipe(&orders, "order-4", order("ada", "rye"))?;

    let label = |(customer, Parcel { item, address })| match address {
        Some(address) => format!("{item} for {customer}, to {address}"),
        None => format!("{item} for {customer}, to be collected"),
    };
    Ok(driver.read(&parcels)?.into_iter().map(label).collect())
}

fn main() -> Result<(), BoxError> {
    println!("{}", run()?.join("\n"));
    Ok(())
}

#[test]
fn an_order_gets_the_current_address_or_none() {
    let expected = [
        "flour for ada, to 1 Mill Lane",
        "oats for ben, to be collected",
        "bran for ada, to 9 Quay Street",
        "rye for ada, to be collected",
    ];
    assert_eq!(run().unwrap(), expected);
}
