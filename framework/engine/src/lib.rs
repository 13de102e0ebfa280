//! Tidemill's engine. Programs use it through the `tidemill` crate.
//!
//! A [`Topology`] says what to do. A [`Job`] fits it to the topics of a [`Log`](log::Log) and cuts it into
//! tasks, which [`Worker`]s run and commit. [`Embedded`] and [`TestDriver`] do the same with no broker,
//! and the [`Simulator`] does it under faults.

mod aggregate;
mod background;
mod calls;
mod client;
mod clock;
mod coding;
mod dead_letter;
mod embedded;
mod error;
mod feed;
mod global;
mod job;
mod join;
pub mod log;
mod operators;
mod processor;
mod simulator;
mod standby;
mod state;
mod table;
mod task;
mod test_driver;
mod topic;
mod topology;
mod window;
mod worker;

pub use aggregate::{Cogrouped, Grouped};
pub use calls::Calls;
pub use client::{Extent, TopicReader, TopicWriter};
pub use clock::{Clock, ManualClock, SystemClock};
pub use dead_letter::DeadLetter;
pub use embedded::{DataDir, Embedded};
pub use error::Error;
pub use global::GlobalTable;
pub use job::{Job, JobSettings, Totals};
pub use join::{JoinWindow, StreamJoin};
pub use operators::Repartition;
pub use processor::{
    Context, Processor, SessionAccess, SessionStore, TimeBase, TimerAccess, Timers, ValueContext,
    WindowAccess, WindowStore,
};
pub use simulator::{Faults, Simulator};
pub use standby::Standby;
pub use state::{Store, StoreId};
pub use table::{GroupedTable, Probe, Table};
pub use test_driver::{Output, TestDriver};
pub use topic::Topic;
pub use topology::{Stream, Topology};
pub use window::{
    Hopping, Sessions, Sliding, Tumbling, Window, Windowed, WindowedCogroup, WindowedGroup, WindowedKey,
    WindowedTable, Windows,
};
pub use worker::{CommitPolicy, Step, Worker};
