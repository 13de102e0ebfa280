//! The pieces that the topologies share. `App.java` has their twins.

use std::ops::Deref;
use std::time::Duration;

use tidemill_api::BoxError;
use tidemill_api::codecs::{Nullable, Utf8};
use tidemill_engine::{Stream, Table, Topic, Topology};

use crate::case::{Parameters, Text};

/// A topology under construction, with the parameters of its case.
pub(crate) struct App {
    pub(crate) topology: Topology,
    pub(crate) parameters: Parameters,
}

impl Deref for App {
    type Target = Topology;

    fn deref(&self) -> &Topology {
        &self.topology
    }
}

impl App {
    pub(crate) fn millis(&self, parameter: &str) -> i64 {
        self.parameters[parameter]
    }

    pub(crate) fn duration(&self, parameter: &str) -> Duration {
        Duration::from_millis(self.millis(parameter).unsigned_abs())
    }

    pub(crate) fn input(&self, name: &str) -> Stream<'_, Text, Text> {
        self.stream(&topic(name))
    }

    /// The input with the tags of its values as keys.
    pub(crate) fn rekeyed(&self, name: &str) -> Stream<'_, Text, Text> {
        self.input(name).select_key(|_, value| value.tag()).with_key_codec(text())
    }
}

pub(crate) fn text() -> Nullable<Utf8> {
    Nullable::new(Utf8)
}

pub(crate) fn topic(name: &str) -> Topic<Text, Text> {
    Topic::new(name, text(), text())
}

pub(crate) fn out() -> Topic<Text, Text> {
    topic("out")
}

/// Whatever stands for a Java `String`, whether or not its type lets it be null.
pub(crate) trait Value {
    fn get(&self) -> Option<&str>;

    /// As Java's `+` shows it.
    fn show(&self) -> &str {
        self.get().unwrap_or("null")
    }

    /// The first letter, as a new key. An x gives none.
    fn tag(&self) -> Text {
        self.get().filter(|value| !value.starts_with('x')).map(|value| value[..1].into())
    }

    fn is_wanted(&self) -> bool {
        self.tag().as_deref() != Some("b")
    }

    fn letters(&self) -> Vec<Text> {
        self.get().unwrap_or_default().chars().map(|letter| Some(letter.into())).collect()
    }
}

impl Value for String {
    fn get(&self) -> Option<&str> {
        Some(self)
    }
}

impl<T: Value> Value for Option<T> {
    fn get(&self) -> Option<&str> {
        self.as_ref()?.get()
    }
}

impl<T: Value> Value for &T {
    fn get(&self) -> Option<&str> {
        T::get(self)
    }
}

pub(crate) fn write<V: ToString + 'static>(table: Table<'_, Text, V>) {
    table.to_stream().map_values(|value| value.as_ref().map(V::to_string)).to(&out());
}

pub(crate) fn zero() -> String {
    "0".into()
}

pub(crate) fn pair(left: impl Value, right: impl Value) -> String {
    format!("({} {})", left.show(), right.show())
}

pub(crate) fn plus(sum: impl Value, value: impl Value) -> String {
    format!("{}+{}", sum.show(), value.show())
}

pub(crate) fn minus(sum: impl Value, value: impl Value) -> String {
    format!("{}-{}", sum.show(), value.show())
}

pub(crate) fn add<V: Value>(sum: &mut String, value: &V) {
    *sum = plus(&*sum, value);
}

pub(crate) fn subtract<V: Value>(sum: &mut String, value: &V) {
    *sum = minus(&*sum, value);
}

/// Deletes the row for a value that is not wanted.
pub(crate) fn add_or_delete(_: &Text, sum: String, value: &Text) -> Result<Text, BoxError> {
    Ok(value.is_wanted().then(|| plus(sum, value)))
}
