mod graph;
mod retire;
mod stream;
mod time_rules;
mod wire;

use std::cell::RefCell;

pub(crate) use graph::{
    Graph, SourceId, SourceKind, SourceNode, StoreNode, TopicId, TopicKind, TopicNode, WakeNode,
};
pub(crate) use stream::Outlet;
pub use stream::Stream;

use crate::log::{Log, LogError, TopicInfo};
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

    /// For a log that only this process uses, where nobody else could make the topics that it reads and writes.
    pub(crate) fn create_external_topics(&self, log: &dyn Log, partitions: u32) -> Result<(), LogError> {
        let graph = self.graph.borrow();
        let external = graph.topics.iter().filter(|topic| topic.kind == TopicKind::External);
        log.create(
            &external.map(|topic| TopicInfo::new(&topic.full_name(""), partitions)).collect::<Vec<_>>(),
        )
    }

    /// Notes why the job cannot start.
    pub(crate) fn mistake(&self, mistake: impl Into<String>) {
        self.graph.borrow_mut().mistakes.push(mistake.into());
    }
}
