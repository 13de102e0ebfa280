//! Each of these keeps the cases of a few operators clear of one known difference from Kafka Streams.
//! `Departures.java` deals with those that are better mended on the Java side.

use std::collections::HashSet;

use crate::case::{Case, Message};
use crate::input::KEYS;

/// Java's suppression takes a sliding or session window for closed a millisecond before its aggregate does, so a
/// final result can be followed by another. Tidemill has one rule for both, which the `on_close` cases check.
///
/// Here windows end at 0 or 1 modulo 3, while stream time less the grace is always 2 modulo 3.
pub(crate) fn the_last_open_millisecond(case: &mut Case) {
    case.parameters.values_mut().for_each(|millis| *millis *= 3);
    case.parameters.entry("grace").and_modify(|grace| *grace += 1);
    case.messages().for_each(|message| message.time *= 3);
}

/// Java emits these by start from its aggregate, as Tidemill does, but by key from a suppression.
///
/// Here each key has times of its own.
pub(crate) fn sessions_that_end_together(case: &mut Case) {
    let keys = KEYS.len() as i64;
    case.parameters.values_mut().for_each(|millis| *millis *= keys);
    for message in case.messages() {
        let place = KEYS.iter().position(|key| Some(*key) == message.key.as_deref());
        message.time = message.time * keys + place.unwrap_or_default() as i64;
    }
}

/// In Java each input of a windowed cogroup has its own clock, and so reopens windows that another has closed.
pub(crate) fn late_records(case: &mut Case) {
    let (grace, mut latest) = (case.parameters["grace"], 0);
    for message in case.messages() {
        message.time = message.time.max(latest - grace);
        latest = latest.max(message.time);
    }
}

/// Java replaces a session of one millisecond without naming its old value, so a regrouping counts it twice.
pub(crate) fn ties(case: &mut Case) {
    let mut seen = HashSet::new();
    for message in case.messages() {
        while !seen.insert((message.key.clone(), message.time)) {
            message.time += 1;
        }
    }
}

/// Java's versioned store forgets a deletion that has the timestamp of the value that it deletes, so an older
/// update that comes afterwards brings the row back. Here such a deletion is a little later.
pub(crate) fn forgotten_deletions(case: &mut Case) {
    let messages: Vec<_> = case.messages().map(|message| message.clone()).collect();
    for (index, deletion) in case.messages().enumerate().filter(|(_, message)| message.value.is_none()) {
        let Message { topic, key, time, .. } = deletion;
        let of_row = |other: &&Message| (&other.topic, &other.key) == (topic, key);
        let (before, after) =
            (messages[..index].iter().filter(of_row), messages[index..].iter().filter(of_row));
        while before.clone().any(|put| put.value.is_some() && put.time == *time)
            && after.clone().any(|update| update.time < *time)
        {
            *time += 1;
        }
    }
}

/// Java's left join with grace throws on these in its stream.
pub(crate) fn null_keys(case: &mut Case) {
    for message in case.messages() {
        if message.topic == "left" {
            message.key.get_or_insert_default();
        }
    }
}
