//! How a processor sends records on.

use tidemill_api::{Fault, Headers};

use super::{Context, ValueContext};
use crate::log::RecordTime;

impl<K, V> Context<'_, '_, K, V> {
    /// Sends a record down the stream, with this context's [time](Self::time) and [headers](Self::headers).
    #[inline]
    pub fn forward(&mut self, key: K, value: V) {
        self.send(key, value);
    }

    /// The same with another timestamp. A negative one is an error.
    pub fn forward_at(&mut self, key: K, value: V, time: RecordTime) {
        self.send_with(key, value, time, self.headers());
    }

    /// The same with another timestamp and other headers.
    pub fn forward_with(&mut self, key: K, value: V, time: RecordTime, headers: Headers<'_>) {
        self.send_with(key, value, time, headers);
    }
}

impl<K: Clone, V> ValueContext<'_, '_, K, V> {
    /// Sends a value down the stream, with the input's key, timestamp and headers.
    #[inline]
    pub fn forward(&mut self, value: V) {
        self.send(self.key.clone(), value);
    }

    /// The same with another timestamp. A negative one is an error.
    pub fn forward_at(&mut self, value: V, time: RecordTime) {
        self.send_with(self.key.clone(), value, time, self.headers());
    }

    /// The same with another timestamp and other headers.
    pub fn forward_with(&mut self, value: V, time: RecordTime, headers: Headers<'_>) {
        self.send_with(self.key.clone(), value, time, headers);
    }
}

impl<K, V, FixedKey> Context<'_, '_, K, V, FixedKey> {
    #[inline]
    fn send(&mut self, key: K, value: V) {
        if self.failure.is_none() {
            self.failure = self.wiring.outlet.push(key, value, self.scope).err();
        }
    }

    fn send_with(&mut self, key: K, value: V, time: RecordTime, headers: Headers<'_>) {
        self.failure = self.failure.take().or_else(|| match time.0 {
            ..0 => Some(Fault::bad_record(format!("it is forwarded with a negative timestamp, {}", time.0))),
            0.. => self.wiring.outlet.push(key, value, &mut self.scope.with(time, headers)).err(),
        });
    }
}
