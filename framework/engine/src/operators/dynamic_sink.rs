use tidemill_api::Codec;

use crate::coding::Codecs;
use crate::log::Record;
use crate::{Stream, Topic};

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Writes each record to the topic that `name_of` gives, as [`to`](Self::to) would and in the same transaction.
    ///
    /// No topic is ever created. If the name is not valid, is that of an internal topic, or has no topic, the input
    /// becomes a dead letter. Nulls and timestamps are written as they are.
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// let events = Topic::new("events", Utf8, Utf8);
    ///
    /// let app = Topology::new();
    /// app.stream(&events).to_dynamic(Utf8, Utf8, |tenant, _| format!("events-{tenant}"));
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.create_topic("events-acme", 1)?;
    /// driver.pipe(&events, "acme", "login")?;
    /// driver.pipe(&events, "nobody", "login")?;
    /// assert_eq!(driver.read(&Topic::new("events-acme", Utf8, Utf8))?.len(), 1);
    /// assert_eq!(driver.dead_letters()?.len(), 1);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn to_dynamic<N: AsRef<str>>(
        self,
        key: impl Codec<Item = K>,
        value: impl Codec<Item = V>,
        name_of: impl Fn(&K, &V) -> N + Send + Sync + 'static,
    ) {
        let any = Topic::of("", Codecs::new(key, value));
        self.end(move |key, value, scope| {
            let topic =
                scope.outbox.routes.find(scope.job, name_of(&key, &value).as_ref(), scope.agenda.wall)?;
            let record = scope.encoder.record(&any.codecs, &topic.name, (&key, &value), scope.headers)?;
            let partition = any.route(&topic, (&key, record.key), scope.record.partition)?;
            scope.outbox.route(topic, &Record { partition, time: scope.time, ..record })
        });
    }
}
