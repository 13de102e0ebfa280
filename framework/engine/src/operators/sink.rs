use crate::task::Delivery;
use crate::topology::{TopicId, TopicKind};
use crate::{Stream, Topic};

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Writes the stream to a topic, each record to the partition that Java's partitioner gives its key.
    ///
    /// Records with a null key go to one partition per input partition, so they stay in order.
    /// A result that the topic cannot hold makes its input a dead letter.
    pub fn to(self, topic: &Topic<K, V>) {
        let id = self.topology.graph.borrow_mut().topic(TopicKind::External, topic.name());
        self.sink(id, topic);
    }

    pub(crate) fn sink(self, id: TopicId, topic: &Topic<K, V>) {
        let topic = topic.clone();
        self.end(move |key, value, scope| scope.write(id, &topic, (&key, &value), Delivery::Each));
    }
}
