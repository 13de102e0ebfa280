use super::Table;
use crate::task::Delivery;
use crate::topology::TopicKind;
use crate::{Stream, Topic};

impl<'t, K: 'static, V: 'static> Table<'t, K, V> {
    /// Every update of the table, with `None` for a deletion.
    pub fn to_stream(self) -> Stream<'t, K, Option<V>> {
        let mut stream = self.changes.map_values(|change| change.new);
        stream.values = self.codec;
        stream
    }

    /// Writes the table to a topic: the last update of each key in each commit, with a tombstone for a deletion.
    /// A row that comes and goes within one commit is left out.
    ///
    /// For every update, go through [`to_stream`](Self::to_stream). The [`TestDriver`](crate::TestDriver) gives every
    /// update either way.
    pub fn to(self, topic: &Topic<K, Option<V>>) {
        let id = self.changes.topology.graph.borrow_mut().topic(TopicKind::External, topic.name());
        let topic = topic.clone();
        self.changes.end(move |key, change, scope| {
            let delivery = match change.is_latest {
                true => Delivery::Latest { is_insert: change.is_insert },
                false => Delivery::Each,
            };
            scope.write(id, &topic, (&key, &change.new), delivery)
        });
    }
}
