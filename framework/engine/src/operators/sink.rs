use crate::log::Record;
use crate::topic::Codecs;
use crate::topology::{TopicId, TopicKind};
use crate::{Stream, Topic};

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Writes the stream to a topic, each record to the partition that Java's partitioner gives its key.
    ///
    /// Records with a null key go to one partition per input partition, so they stay in order.
    /// A result that the topic cannot hold makes its input a dead letter.
    pub fn to(self, topic: &Topic<K, V>) {
        let id = self.topology.graph.borrow_mut().topic(TopicKind::External, topic.name());
        self.sink(id, topic.codecs.clone());
    }

    pub(super) fn sink(self, topic: TopicId, codecs: Codecs<K, V>) {
        self.end(move |key, value, scope| {
            let (input, info) = (&scope.record, &scope.topics[topic.0]);
            let record = scope.encoder.record(&codecs, &info.name, (&key, &value), input.headers)?;
            let partition = info.route(record.key, input.partition);
            scope.outbox.stage(topic, info, &Record { partition, time: input.time, ..record })
        });
    }
}
