mod graph;
mod stream;
mod time_rules;
mod wire;

use std::cell::RefCell;

pub(crate) use graph::{Graph, SourceId, SourceKind, SourceNode, StoreNode, TopicId, TopicKind, WakeNode};
pub(crate) use stream::Outlet;
pub use stream::Stream;
pub(crate) use time_rules::TimeRules;
pub(crate) use wire::Keys;

/// What a job does: streams from topics, through operators and stores, to topics.
///
/// ```
/// use tidemill_api::codecs::{Int64, Utf8};
/// use tidemill_engine::{TestDriver, Topic, Topology};
///
/// let words = Topic::new("words", Utf8, Utf8);
/// let lengths = Topic::new("lengths", Utf8, Int64);
///
/// let app = Topology::new();
/// app.stream(&words).filter(|_, word| !word.is_empty()).map_values(|word| word.len() as i64).to(&lengths);
///
/// let mut driver = TestDriver::new(app)?;
/// driver.pipe(&words, "k", "tide")?;
/// assert_eq!(driver.read(&lengths)?, [("k".into(), 4)]);
/// # Ok::<(), tidemill_engine::Error>(())
/// ```
#[derive(Default)]
pub struct Topology {
    pub(crate) graph: RefCell<Graph>,
}

impl Topology {
    /// A topology with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Notes why the job cannot start.
    pub(crate) fn mistake(&self, mistake: impl Into<String>) {
        self.graph.borrow_mut().mistakes.push(mistake.into());
    }
}
