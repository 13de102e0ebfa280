use tidemill_api::Fault;

use crate::log::{Batch, LogError, Member, Origin, Record, TopicInfo};
use crate::state::Stores;
use crate::topic::Encoder;
use crate::topology::TopicId;

/// All that operators may touch while one input record runs through them.
pub(crate) struct Scope<'a> {
    pub(crate) record: Record<'a>,
    pub(crate) origin: Origin<&'a str>,
    pub(crate) topics: &'a [TopicInfo],
    pub(crate) stores: &'a mut Stores,
    pub(crate) encoder: &'a mut Encoder,
    pub(crate) outbox: &'a mut Outbox,
}

/// Output that has not been handed to the log, so that a failing record's share can be taken back.
pub(crate) struct Outbox {
    by_topic: Vec<Batch>,
    /// The topic of each output of the current record.
    staged: Vec<TopicId>,
    bytes: usize,
}

/// Enough to spread the cost of a hand-over, and little enough to stay in the processor's cache.
const FULL_BYTES: usize = 256 << 10;

impl Outbox {
    pub(crate) fn new(topics: usize) -> Self {
        Self { by_topic: vec![Batch::default(); topics], staged: Vec::new(), bytes: 0 }
    }

    #[inline]
    pub(crate) fn begin_record(&mut self) {
        self.staged.clear();
    }

    #[inline]
    pub(crate) fn stage(
        &mut self,
        topic: TopicId,
        info: &TopicInfo,
        record: &Record<'_>,
    ) -> Result<(), Fault> {
        info.admit(record)?;
        self.by_topic[topic.0].push(record);
        self.staged.push(topic);
        self.bytes += record.size();
        Ok(())
    }

    pub(crate) fn undo_record(&mut self) {
        for topic in self.staged.drain(..) {
            self.by_topic[topic.0].pop();
        }
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES
    }

    pub(crate) fn send(&mut self, topics: &[TopicInfo], member: &mut dyn Member) -> Result<(), LogError> {
        let mut filled = topics.iter().zip(&self.by_topic).filter(|(_, batch)| !batch.is_empty());
        let sent = filled.try_for_each(|(topic, batch)| member.send(&topic.name, batch));
        self.clear();
        sent
    }

    pub(crate) fn clear(&mut self) {
        self.by_topic.iter_mut().for_each(Batch::clear);
        self.staged.clear();
        self.bytes = 0;
    }
}
