//! Each job's input: seeded, in time order, and with results that do not depend on how topics interleave.

use std::collections::BTreeMap;
use std::iter;

use fastrand::Rng;
use prost::Message;
use shop::{Customer, Order, Payment, ShopJob, Source};
use tidemill::log::RecordTime;

/// In the records' own time.
pub(super) const RECORDS_PER_MILLISECOND: usize = 10;

const WORDS: u32 = 50_000;
const CUSTOMERS: u32 = 100_000;
const OPEN_ORDERS: u32 = 300_000;
const VISITORS: usize = 10_000;
const ORDERS_PER_VISIT: u32 = 20;
const RECORDS_PER_CUSTOMER_UPDATE: u32 = 20;

/// A sixth of the payments come after the time to pay.
const LONGEST_PAYMENT_DELAY: usize = 12_000 * RECORDS_PER_MILLISECOND;

const METHODS: [&str; 4] = ["card", "transfer", "voucher", "invoice"];

pub(super) struct Event {
    pub(super) time: RecordTime,
    pub(super) key: String,
    pub(super) value: Value,
}

pub(super) enum Value {
    Line(String),
    Order(Order),
    Customer(Customer),
    Payment(Payment),
}

impl Value {
    pub(super) fn encode(self) -> (Source, Vec<u8>) {
        match self {
            Self::Line(line) => (Source::Lines, line.into_bytes()),
            Self::Order(order) => (Source::Orders, order.encode_to_vec()),
            Self::Customer(customer) => (Source::Customers, customer.encode_to_vec()),
            Self::Payment(payment) => (Source::Payments, payment.encode_to_vec()),
        }
    }
}

type Entry = (String, Value);

/// How many records at the start fill a table that later ones look into.
pub(super) fn prelude(job: ShopJob) -> usize {
    if job.sources().contains(&Source::Customers) { CUSTOMERS as usize } else { 0 }
}

/// Endless, and the same on each call.
pub(super) fn events(job: ShopJob, start: RecordTime) -> impl Iterator<Item = Event> {
    let mut next: Box<dyn FnMut(&mut Rng) -> Entry> = match job {
        ShopJob::WordCount => Box::new(line),
        ShopJob::Tumbling => Box::new(order_of_a_regular),
        ShopJob::Sessions => Box::new(visits()),
        ShopJob::StreamTable => Box::new(order_or_new_points),
        ShopJob::StreamStream => Box::new(orders_and_payments()),
        ShopJob::ForeignKey => Box::new(change_of_order_or_city),
    };
    let mut random = Rng::with_seed(1);
    let customers = (0..).take(prelude(job)).map(|number| customer(number, number, 0));
    let entries = customers.chain(iter::repeat_with(move || next(&mut random)));
    entries.enumerate().map(move |(index, (key, value))| Event {
        time: RecordTime(start.0 + (index / RECORDS_PER_MILLISECOND) as i64),
        key,
        value,
    })
}

/// A rank below `count`, with a chance in inverse proportion to `rank + flatness`.
fn zipf(random: &mut Rng, count: u32, flatness: f64) -> u32 {
    (flatness * (1.0 + f64::from(count) / flatness).powf(random.f64()) - flatness) as u32
}

fn line(random: &mut Rng) -> Entry {
    let words = (0..random.u8(5..=15)).map(|_| {
        let rank = zipf(random, WORDS, 3.0);
        // As in a language, the common words are the short ones.
        let (mut letters, length) = (Rng::with_seed(rank.into()), 2 + (rank + 1).ilog(4));
        String::from_iter((0..length).map(|_| letters.lowercase()))
    });
    let mut text = words.collect::<Vec<_>>().join(" ");
    text[..1].make_ascii_uppercase();
    (format!("review-{}", random.u32(..)), Value::Line(text))
}

fn customer_key(number: u32) -> String {
    format!("customer-{number}")
}

fn customer(number: u32, city: u32, points: i64) -> Entry {
    let (name, city) = (format!("Customer Number {number}"), format!("city-{}", city % 1000));
    (customer_key(number), Value::Customer(Customer { name, city, points }))
}

fn order(random: &mut Rng, customer: u32) -> Value {
    let (product, cents) = (format!("product-{}", random.u16(..)), random.i64(100..50_000));
    Value::Order(Order { customer: customer_key(customer), product, cents, ..Order::default() })
}

fn order_of_a_regular(random: &mut Rng) -> Entry {
    let number = zipf(random, CUSTOMERS, 100.0);
    (customer_key(number), order(random, number))
}

/// A fixed number of customers are in the shop, and now and then one gives way to another.
fn visits() -> impl FnMut(&mut Rng) -> Entry {
    let mut visitors = Vec::from_iter((0..).take(VISITORS));
    move |random| {
        let visitor = &mut visitors[random.usize(..VISITORS)];
        if random.u32(..ORDERS_PER_VISIT) == 0 {
            *visitor = random.u32(..10 * CUSTOMERS);
        }
        (customer_key(*visitor), order(random, *visitor))
    }
}

/// The city stays, since neither engine can wait for an update of which it has not heard yet.
fn order_or_new_points(random: &mut Rng) -> Entry {
    if random.u32(..RECORDS_PER_CUSTOMER_UPDATE) > 0 {
        return order_of_a_regular(random);
    }
    let number = random.u32(..CUSTOMERS);
    customer(number, number, random.i64(0..10_000))
}

/// Nine orders in ten are paid.
fn orders_and_payments() -> impl FnMut(&mut Rng) -> Entry {
    // When each is due and its order's number, both in records.
    let (mut now, mut payments) = (0, BTreeMap::<(usize, usize), Payment>::new());
    move |random| {
        now += 1;
        if let Some(due) = payments.first_entry().filter(|first| first.key().0 <= now) {
            return (format!("order-{}", due.key().1), Value::Payment(due.remove()));
        }
        if random.u8(..10) > 0 {
            let method = METHODS[random.usize(..METHODS.len())].to_owned();
            let payment = Payment { method, cents: random.i64(100..50_000) };
            payments.insert((now + random.usize(..LONGEST_PAYMENT_DELAY), now), payment);
        }
        (format!("order-{now}"), order_of_a_regular(random).1)
    }
}

/// One change of an order in ten gives it to another customer.
fn change_of_order_or_city(random: &mut Rng) -> Entry {
    if random.u32(..RECORDS_PER_CUSTOMER_UPDATE) == 0 {
        return customer(random.u32(..CUSTOMERS), random.u32(..), 0);
    }
    let number = random.u32(..OPEN_ORDERS);
    let buyer = if random.u8(..10) == 0 { random.u32(..CUSTOMERS) } else { number % CUSTOMERS };
    (format!("order-{number}"), order(random, buyer))
}
