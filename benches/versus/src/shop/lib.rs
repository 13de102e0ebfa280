//! A shop's jobs, one for each kind of operator. `ShopBaseline.java` has the same on Kafka Streams.

mod messages;
mod topologies;

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;

pub use messages::{Basket, Customer, Order, Payment};

/// The size of the tumbling windows.
pub const WINDOW: Duration = Duration::from_secs(60);
/// The pause that ends a session.
pub const GAP: Duration = Duration::from_secs(30);
/// How far apart an order and its payment may be.
pub const TIME_TO_PAY: Duration = Duration::from_secs(10);
/// How late a record may come to any window.
pub const GRACE: Duration = Duration::from_secs(30);

/// What to work out.
#[derive(ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShopJob {
    /// How often each word has come, through a repartition topic
    WordCount,
    /// Each customer's basket per minute
    Tumbling,
    /// Each customer's basket per visit
    Sessions,
    /// Each order with its customer's city
    StreamTable,
    /// Each order with its payment
    StreamStream,
    /// The table of orders, with each customer's current city
    ForeignKey,
}

impl ShopJob {
    /// What it reads.
    pub fn sources(self) -> &'static [Source] {
        match self {
            Self::WordCount => &[Source::Lines],
            Self::Tumbling | Self::Sessions => &[Source::Orders],
            Self::StreamTable | Self::ForeignKey => &[Source::Orders, Source::Customers],
            Self::StreamStream => &[Source::Orders, Source::Payments],
        }
    }
}

impl fmt::Display for ShopJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// An input. Keys are text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Words with a space between them.
    Lines,
    /// [`Order`]s.
    Orders,
    /// [`Customer`]s.
    Customers,
    /// [`Payment`]s.
    Payments,
}

impl Source {
    /// The name of its topic, for a job that writes to `output`.
    pub fn topic(self, output: &str) -> String {
        format!("{output}-{}", format!("{self:?}").to_lowercase())
    }
}
