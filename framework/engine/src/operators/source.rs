use std::sync::Arc;

use tidemill_api::Fault;

use crate::log::Record;
use crate::task::Scope;
use crate::topic::Codecs;
use crate::topology::{Outlet, SourceKind, TopicId, TopicKind};
use crate::{Stream, Topic, Topology};

/// Where bytes enter the operators.
pub(crate) trait Source: Send + Sync {
    /// Decodes the scope's record and runs it through all that follows.
    fn push(&self, scope: &mut Scope<'_>) -> Result<(), Fault>;

    /// Decodes a record and does nothing with it.
    fn check(&self, topic: &str, record: &Record<'_>) -> Result<(), Fault>;

    /// The format of the values.
    fn format(&self) -> &str;
}

/// A source that hands what it decodes to `next`.
pub(super) struct Decoder<K, V, F> {
    pub(super) codecs: Codecs<K, V>,
    pub(super) next: F,
}

impl<K: 'static, V: 'static, F> Source for Decoder<K, V, F>
where
    F: Fn(K, V, &mut Scope<'_>) -> Result<(), Fault> + Send + Sync,
{
    fn push(&self, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let (key, value) = self.codecs.decode(scope.origin.topic, &scope.record)?;
        (self.next)(key, value, scope)
    }

    fn check(&self, topic: &str, record: &Record<'_>) -> Result<(), Fault> {
        self.codecs.decode(topic, record).map(drop)
    }

    fn format(&self) -> &str {
        self.codecs.value.format()
    }
}

impl Topology {
    /// Reads a topic, from where the application left off or else from its beginning.
    ///
    /// A record that does not decode becomes a dead letter. So does a null key or value, unless its
    /// codec is [`Nullable`](tidemill_api::codecs::Nullable).
    pub fn stream<K: 'static, V: 'static>(&self, topic: &Topic<K, V>) -> Stream<'_, K, V> {
        let id = self.graph.borrow_mut().topic(TopicKind::External, topic.name());
        self.source(id, SourceKind::External, topic.codecs.clone())
    }

    pub(super) fn source<K: 'static, V: 'static>(
        &self,
        topic: TopicId,
        kind: SourceKind,
        codecs: Codecs<K, V>,
    ) -> Stream<'_, K, V> {
        let mut graph = self.graph.borrow_mut();
        let (stream, outlet): (_, Arc<Outlet<K, V>>) = Stream::new(self, vec![graph.next_source()]);
        let next = move |key, value, scope: &mut Scope<'_>| outlet.push(key, value, scope);
        graph.add_source(topic, kind, Arc::new(Decoder { codecs, next }));
        stream
    }
}
