//! What is sent to Java and what comes back. `Case.java` has the same types.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A key or a value, which may be null.
pub(crate) type Text = Option<String>;

/// Durations in milliseconds, by name.
pub(crate) type Parameters = BTreeMap<&'static str, i64>;

#[derive(Clone, Serialize)]
pub(crate) struct Case {
    pub(crate) operator: String,
    pub(crate) parameters: Parameters,
    pub(crate) outputs: &'static [&'static str],
    pub(crate) steps: Vec<Step>,
}

impl Case {
    pub(crate) fn messages(&mut self) -> impl Iterator<Item = &mut Message> {
        self.steps.iter_mut().filter_map(|step| match step {
            Step::Send(message) => Some(message),
            Step::Pause(_) => None,
        })
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Step {
    Send(Message),
    /// Moves the wall clock by this many milliseconds.
    Pause(u64),
}

/// A record. Each character of its texts stands for one byte.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Message {
    pub(crate) topic: String,
    pub(crate) key: Text,
    pub(crate) value: Text,
    pub(crate) time: i64,
    pub(crate) headers: Vec<(String, Text)>,
}

/// What each step wrote, up to the step that failed, if one did.
#[derive(Default, Deserialize)]
pub(crate) struct Answer {
    pub(crate) steps: Vec<Vec<Message>>,
    pub(crate) failure: Option<String>,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send(message) => message.fmt(f),
            Self::Pause(millis) => write!(f, "{millis} ms pass"),
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |text: &Text| text.as_ref().map_or("null".into(), |text| format!("{text:?}"));
        write!(f, "{}: {} = {} at {}", self.topic, show(&self.key), show(&self.value), self.time)?;
        self.headers.iter().try_for_each(|(name, value)| write!(f, ", {name}: {}", show(value)))
    }
}
