//! The pieces that the topologies share. `App.java` has their twins.

use std::ops::Deref;
use std::time::Duration;

use tidemill_api::codecs::{Nullable, Utf8};
use tidemill_engine::{Stream, Topic, Topology};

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
