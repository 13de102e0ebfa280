//! The stores of a versioned table: the latest rows, and what each replaced.
//!
//! An entry of the history lies at the time when a version *ended*, and holds that version. So it expires just when no
//! read can need it, however old the version is. A key's first row needs no entry: nothing is valid before its time.

use std::sync::Arc;
use std::time::Duration;

use tidemill_api::Fault;

use super::rows::{Arrival, Keep, Rows, Version};
use crate::Stream;
use crate::coding::Codecs;
use crate::log::{RecordTime, millis};
use crate::state::{Series, Slot, StampedCodec, StoreSpec};
use crate::task::Scope;

pub(super) struct Versions<K, V> {
    name: String,
    rows: Rows<K, V>,
    ended: Series<K, Version<V>>,
    history: i64,
}

/// The version that was valid at some time, and when it ended, unless it is the latest.
struct Span<V> {
    version: Option<Version<V>>,
    end: Option<RecordTime>,
}

impl<K: 'static, V: Clone + 'static> Versions<K, V> {
    pub(super) fn new(
        updates: &Stream<'_, K, Option<V>>,
        name: &str,
        codecs: &Codecs<K, Option<V>>,
        history: Duration,
    ) -> Self {
        let history = millis(history);
        let rows = Rows::new(updates, name, "latest versions of a table's rows", codecs);
        let codecs = Codecs { key: codecs.key.clone(), value: Arc::new(StampedCodec(codecs.value.clone())) };
        let spec =
            StoreSpec { name: &format!("{name}-history"), kind: "versions by their end".into(), codecs };
        Self { name: name.to_owned(), rows, ended: Series::new(updates, spec, Some(history)), history }
    }

    fn span_at(&self, key: &K, time: RecordTime, scope: &mut Scope<'_>) -> Result<Span<V>, Fault> {
        let ended = self.ended.of(scope, key)?;
        let next = ended.range(time.plus(1)..=RecordTime::MAX).next();
        let span = match next.map(|(end, version)| (end.time, version.clone())) {
            Some((end, version)) => Span { version: Some(version), end: Some(end) },
            None => Span { version: self.rows.latest(key, scope)?.cloned(), end: None },
        };
        Ok(match span.version.filter(|version| version.value.is_some()) {
            Some(later) if later.time > time => Span { version: None, end: Some(later.time) },
            version => Span { version, end: span.end },
        })
    }
}

impl<K: 'static, V: Clone + 'static> Keep<K, V> for Versions<K, V> {
    fn latest<'s>(&self, key: &K, scope: &'s mut Scope<'_>) -> Result<Option<&'s Version<V>>, Fault> {
        self.rows.latest(key, scope)
    }

    fn as_of(&self, key: &K, time: RecordTime, scope: &mut Scope<'_>) -> Result<Option<Version<V>>, Fault> {
        if let Some(latest) = self.latest(key, scope)?.filter(|latest| latest.time <= time) {
            return Ok(Some(latest.clone()));
        }
        if time < self.ended.clock(scope).minus(self.history) {
            return Ok(None);
        }
        Ok(self.span_at(key, time, scope)?.version)
    }

    fn put(&self, key: &K, version: Version<V>, scope: &mut Scope<'_>) -> Result<Arrival, Fault> {
        let time = version.time;
        let horizon = self.ended.observe(scope, time)?.minus(self.history);
        if time < horizon {
            scope.set_aside(Fault::bad_record(format!(
                "its timestamp, {}, is older than the history of {}, which begins at {}",
                time.0, self.name, horizon.0
            )));
            return Ok(Arrival::TooLate);
        }
        let span = self.span_at(key, time, scope)?;
        let before = span.version.filter(|before| before.time < time);
        let mut ended = self.ended.of(scope, key)?;
        // A deletion leaves an entry even if it ends nothing, since an older version may yet come.
        if (before.is_some() || version.value.is_none()) && ended.get(Slot::at(time)).is_none() {
            ended.put(Slot::at(time), before.unwrap_or(Version { time, value: None }))?;
        }
        match span.end {
            Some(end) => ended.put(Slot::at(end), version).map(|()| Arrival::OutOfOrder),
            None => self.rows.put(key, version, scope),
        }
    }
}
