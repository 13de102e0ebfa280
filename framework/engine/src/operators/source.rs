use std::sync::Arc;

use tidemill_api::Fault;

use crate::coding::Formats;
use crate::log::{Record, RecordTime};
use crate::task::Scope;
use crate::topology::{Keys, Outlet, SourceKind, TopicId, TopicKind};
use crate::{Stream, Topic, Topology};

/// Where bytes enter the operators.
pub(crate) trait Source: Send + Sync {
    /// Decodes the scope's record and runs it through all that follows.
    fn push(&self, scope: &mut Scope<'_>) -> Result<(), Fault>;

    /// Decodes a record and does nothing with it.
    fn check(&self, topic: &str, record: &Record<'_>) -> Result<(), Fault>;

    /// The time by which a record is merged with those of other partitions, unless it has none or is bad.
    fn order_time(&self, topic: &str, record: &Record<'_>) -> Option<RecordTime>;

    /// The format of the values.
    fn format(&self) -> &str;

    fn formats(&self) -> Formats;
}

/// A source that hands what it decodes to `next`.
pub(super) struct Decoder<K, V, F> {
    pub(super) topic: Topic<K, V>,
    pub(super) next: F,
}

impl<K: 'static, V: 'static, F> Source for Decoder<K, V, F>
where
    F: Fn(K, V, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync,
{
    fn push(&self, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let (key, value) = self.topic.codecs.decode(scope.origin.topic, &scope.record)?;
        let order_time;
        (scope.time, order_time) = self.topic.times(&key, &value, scope.record.time)?;
        scope.agenda.begin_record(scope.time, order_time);
        (self.next)(key, value, scope)
    }

    fn check(&self, topic: &str, record: &Record<'_>) -> Result<(), Fault> {
        self.topic.codecs.decode(topic, record).map(drop)
    }

    fn order_time(&self, topic: &str, record: &Record<'_>) -> Option<RecordTime> {
        if !self.topic.has_own_time() {
            return Some(record.time);
        }
        let (key, value) = self.topic.codecs.decode(topic, record).ok()?;
        self.topic.times(&key, &value, record.time).ok()?.1
    }

    fn format(&self) -> &str {
        self.topic.codecs.value.format()
    }

    fn formats(&self) -> Formats {
        self.topic.codecs.formats()
    }
}

impl Topology {
    /// Reads a topic, from where the application left off or else from its beginning.
    ///
    /// A record that does not decode becomes a dead letter. So does a null key or value, unless its
    /// codec is [`Nullable`](tidemill_api::codecs::Nullable).
    pub fn stream<K: 'static, V: 'static>(&self, topic: &Topic<K, V>) -> Stream<'_, K, V> {
        let id = self.graph.borrow_mut().topic(TopicKind::External, topic.name());
        self.source(id, SourceKind::External, topic)
    }

    pub(crate) fn source<K: 'static, V: 'static>(
        &self,
        id: TopicId,
        kind: SourceKind,
        topic: &Topic<K, V>,
    ) -> Stream<'_, K, V> {
        let mut graph = self.graph.borrow_mut();
        let (mut stream, outlet): (_, Arc<Outlet<K, V>>) = Stream::new(self, vec![graph.next_source()]);
        stream.keys = Keys::at_home(topic.codecs.key.clone(), topic.partitioner.clone());
        stream.values = Some(topic.codecs.value.clone());
        let next = move |key, value, scope: &mut Scope<'_>| outlet.push(key, value, scope);
        graph.add_source(id, kind, Arc::new(Decoder { topic: topic.clone(), next }));
        stream
    }
}
