use std::sync::Arc;
use std::time::Duration;

use tidemill_api::{Codec, Decoding, Encoding, Fault, Role, SharedCodec};

use crate::Stream;
use crate::coding::{Codecs, Nothing};
use crate::log::millis;
use crate::state::{Series, Slot, StoreSpec};

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Drops each record that has the key and the id of one that was passed on, if their timestamps are at most
    /// `period` apart. A dropped record does not prolong the period.
    ///
    /// A record with a null key or id is passed on. One that is more than `period` behind the latest is late: it can no
    /// longer be told from a duplicate, and becomes a dead letter.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology, log::RecordTime};
    /// # let (alerts, pages) = (Topic::new("a", Utf8, Utf8), Topic::new("b", Utf8, Utf8));
    /// # let app = Topology::new();
    /// app.stream(&alerts).deduplicate("paged", Duration::from_secs(60), Utf8, |_, alert| alert.clone()).to(&pages);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// for (alert, seconds) in [("disk", 0), ("disk", 50), ("heat", 55), ("disk", 61)] {
    ///     driver.pipe_at(&alerts, "db1", alert, RecordTime(seconds * 1000))?;
    /// }
    /// let paged: Vec<_> = driver.read(&pages)?.into_iter().map(|(_, alert)| alert).collect();
    /// assert_eq!(paged, ["disk", "heat", "disk"]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn deduplicate<I: 'static>(
        self,
        name: &str,
        period: Duration,
        id_codec: impl Codec<Item = I>,
        id_of: impl Fn(&K, &V) -> I + Send + Sync + 'static,
    ) -> Self {
        let (stream, period) = (self.by_key(name), millis(period));
        let identity = Arc::new(Identity::new(stream.key_codec_for(name), Arc::new(id_codec)));
        let spec =
            StoreSpec { name, kind: "ids passed on".into(), codecs: Codecs::new(identity.clone(), Nothing) };
        // A record that is a period behind the clock may repeat one that is two behind.
        let passed = Series::new(&stream, spec, Some(period.saturating_mul(2)));
        stream.then_same(move |key, value, outlet, scope| {
            let (time, id) = (scope.time, id_of(&key, &value));
            let pair = (key, id);
            if !identity.is_null(&pair) {
                let is_late = time < passed.observe(scope, time)?.minus(period);
                let mut times = passed.since(scope, &pair, time.minus(period))?;
                if times.range(time.minus(period)..=time.plus(period)).next().is_some() {
                    return Ok(());
                }
                if is_late {
                    passed.set_aside(scope, time);
                    return Ok(());
                }
                times.put(Slot::at(time), ())?;
            }
            outlet.push(pair.0, value, scope)
        })
    }

    /// Like [`deduplicate`](Self::deduplicate), for records whose key is their id.
    pub fn deduplicate_by_key(self, name: &str, period: Duration) -> Self {
        self.deduplicate(name, period, Nothing, |_, _| ())
    }
}

/// The length of a key, the key, and an id.
struct Identity<K, I> {
    key: SharedCodec<K>,
    id: SharedCodec<I>,
    format: String,
}

impl<K: 'static, I: 'static> Identity<K, I> {
    fn new(key: SharedCodec<K>, id: SharedCodec<I>) -> Self {
        Self { format: format!("{} with {}", key.format(), id.format()), key, id }
    }
}

impl<K: 'static, I: 'static> Codec for Identity<K, I> {
    type Item = (K, I);

    fn format(&self) -> &str {
        &self.format
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<(K, I), Fault> {
        let (key, id) = bytes
            .split_first_chunk()
            .and_then(|(len, rest)| rest.split_at_checked(u32::from_be_bytes(*len) as usize))
            .ok_or_else(|| Fault::bad_record("it ends within its key"))?;
        Ok((self.key.decode(key, at)?, self.id.decode(id, &Decoding { role: Role::Value, ..*at })?))
    }

    fn encode(&self, (key, id): &(K, I), out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        let start = out.len() + size_of::<u32>();
        out.resize(start, 0);
        self.key.encode(key, out, at)?;
        let len = (out.len() - start) as u32;
        out[start - size_of::<u32>()..start].copy_from_slice(&len.to_be_bytes());
        // To a schema registry the id is the value: under the key's subject, its schema would clash with the key's.
        self.id.encode(id, out, &mut Encoding { role: Role::Value, topic: at.topic, headers: at.headers })
    }

    fn is_null(&self, (key, id): &(K, I)) -> bool {
        self.key.is_null(key) || self.id.is_null(id)
    }
}
