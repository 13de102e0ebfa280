//! What each job must make of its input, in the bytes of its output topic. It shares no logic with the jobs.

use std::collections::HashMap;

use prost::Message;
use shop::{Basket, GAP, Order, ShopJob, TIME_TO_PAY, WINDOW};
use tidemill::log::Log;
use tidemill::{BoxError, Extent, TopicReader};

use super::events::{Event, Value};
use crate::digest::{Digest, hash_of};

/// The final results of these events, which are in time order.
pub(super) fn expected(job: ShopJob, events: impl Iterator<Item = Event>) -> Digest {
    match job {
        ShopJob::WordCount => word_count(events),
        ShopJob::Tumbling => tumbling(events),
        ShopJob::Sessions => sessions(events),
        ShopJob::StreamTable => stream_table(events),
        ShopJob::StreamStream => stream_stream(events),
        ShopJob::ForeignKey => foreign_key(events),
    }
}

/// The final results in a topic: every record of a stream, or the last value of each row of a table.
pub(super) fn actual(job: ShopJob, log: &dyn Log, topic: &str) -> Result<Digest, BoxError> {
    let is_stream = matches!(job, ShopJob::StreamTable | ShopJob::StreamStream);
    let (mut records, mut rows) = (Vec::new(), HashMap::new());
    TopicReader::open(log, topic, Extent::Existing)?.for_each(|record| {
        let key = record.key.ok_or("a result has no key")?;
        let result = record.value.map(|value| result(key, value));
        match is_stream {
            true => records.push(result.ok_or("a join of a stream gave a tombstone")?),
            false => _ = rows.insert(hash_of(key), result),
        }
        Ok::<_, BoxError>(())
    })?;
    Ok(Digest::unordered(records.into_iter().chain(rows.into_values().flatten())))
}

fn result(key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> u64 {
    hash_of((key.as_ref(), value.as_ref()))
}

fn window_result(key: &str, times: &[i64], basket: Basket) -> u64 {
    let times = times.iter().flat_map(|time| time.to_be_bytes());
    result(Vec::from_iter(key.bytes().chain(times)), basket.encode_to_vec())
}

fn add(basket: &mut Basket, value: &Value) {
    if let Value::Order(order) = value {
        *basket = Basket { orders: basket.orders + 1, cents: basket.cents + order.cents };
    }
}

fn word_count(events: impl Iterator<Item = Event>) -> Digest {
    let mut counts = HashMap::<_, i64>::new();
    for event in events {
        if let Value::Line(line) = event.value {
            line.split_whitespace().for_each(|word| *counts.entry(word.to_lowercase()).or_default() += 1);
        }
    }
    Digest::unordered(counts.into_iter().map(|(word, count)| result(word, count.to_be_bytes())))
}

fn tumbling(events: impl Iterator<Item = Event>) -> Digest {
    let (size, mut baskets) = (WINDOW.as_millis() as i64, HashMap::new());
    for Event { time, key, value } in events {
        add(baskets.entry((key, time.0 - time.0 % size)).or_default(), &value);
    }
    Digest::unordered(baskets.into_iter().map(|((key, start), basket)| window_result(&key, &[start], basket)))
}

fn sessions(events: impl Iterator<Item = Event>) -> Digest {
    let mut visits = HashMap::<_, Vec<(i64, i64, Basket)>>::new();
    for Event { time, key, value } in events {
        let own = visits.entry(key).or_default();
        let ongoing = own.pop_if(|(_, end, _)| time.0 - *end <= GAP.as_millis() as i64);
        let (start, _, mut basket) = ongoing.unwrap_or((time.0, time.0, Basket::default()));
        add(&mut basket, &value);
        own.push((start, time.0, basket));
    }
    Digest::unordered(visits.iter().flat_map(|(key, own)| {
        own.iter().map(|&(start, end, basket)| window_result(key, &[end, start], basket))
    }))
}

fn stream_table(events: impl Iterator<Item = Event>) -> Digest {
    let mut cities = HashMap::new();
    Digest::unordered(events.filter_map(|Event { key, value, .. }| {
        match value {
            Value::Order(order) => return shipped(&key, order, &cities),
            Value::Customer(customer) => _ = cities.insert(key, customer.city),
            _ => {}
        }
        None
    }))
}

fn stream_stream(events: impl Iterator<Item = Event>) -> Digest {
    let mut unpaid = HashMap::new();
    Digest::unordered(events.filter_map(|Event { time, key, value }| match value {
        Value::Order(order) => unpaid.insert(key, (time, order)).and(None),
        Value::Payment(payment) => {
            let (_, order) = unpaid.remove(&key).filter(|&(placed, _)| time.since(placed) <= TIME_TO_PAY)?;
            Some(result(key, Order { method: payment.method, ..order }.encode_to_vec()))
        }
        _ => None,
    }))
}

fn foreign_key(events: impl Iterator<Item = Event>) -> Digest {
    let (mut orders, mut cities) = (HashMap::new(), HashMap::new());
    for Event { key, value, .. } in events {
        match value {
            Value::Order(order) => _ = orders.insert(key, order),
            Value::Customer(customer) => _ = cities.insert(key, customer.city),
            _ => {}
        }
    }
    Digest::unordered(orders.into_iter().filter_map(|(key, order)| shipped(&key, order, &cities)))
}

fn shipped(key: &str, order: Order, cities: &HashMap<String, String>) -> Option<u64> {
    Some(result(key, Order { city: cities.get(&order.customer)?.clone(), ..order }.encode_to_vec()))
}
