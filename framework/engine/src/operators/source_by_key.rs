use std::sync::Arc;

use tidemill_api::{BoxError, Codec, Fault, HeadersBuf};

use super::source::Decoder;
use crate::log::{Offset, Origin, Partition, Record};
use crate::task::Scope;
use crate::topology::{Keys, SourceKind, TopicId, TopicKind};
use crate::{Stream, Topic, Topology};

/// The first header of a forwarded record: `topic/partition/offset`.
const ORIGIN: &str = "tidemill.origin";

impl Topology {
    /// Reads a topic whose records may be on any partition, and keys each by `key_of`.
    ///
    /// A record that already has that key, and is on its partition, is processed in place, unless it would
    /// overtake an earlier one of that partition. Any other is first
    /// forwarded through `<application-id>-<name>-repartition`, so one key never has two states.
    /// It travels unchanged: a dead letter still has its first origin and its bytes. Forwarded records are put back
    /// in the order of their timestamps, or of [`Topic::ordered_by`].
    ///
    /// ```
    /// # use tidemill_api::codecs::{Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// let visits = Topic::new("visits", Nullable::new(Utf8), Utf8);
    /// let by_user = Topic::new("by-user", Utf8, Utf8);
    ///
    /// let app = Topology::new();
    /// app.stream_by_key(&visits, "by-user", Utf8, |_, visit| {
    ///     Ok(visit.split_once(' ').ok_or("the visit names no user")?.0.to_owned())
    /// })
    /// .to(&by_user);
    ///
    /// let mut driver = TestDriver::with_partitions(app, 4)?;
    /// driver.pipe(&visits, None, "ann /home")?;
    /// assert_eq!(driver.read(&by_user)?, [("ann".into(), "ann /home".into())]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn stream_by_key<K: 'static, V: 'static, K2: 'static>(
        &self,
        topic: &Topic<K, V>,
        name: &str,
        key_codec: impl Codec<Item = K2>,
        key_of: impl Fn(K, &V) -> Result<K2, BoxError> + Send + Sync + 'static,
    ) -> Stream<'_, K2, V> {
        let mut graph = self.graph.borrow_mut();
        let external = graph.topic(TopicKind::External, topic.name());
        let detour = graph.topic(TopicKind::Repartition, name);
        let source = graph.next_source();
        let (mut stream, outlet) = Stream::new(self, vec![source]);
        let key_codec = Arc::new(key_codec);
        stream.keys = Keys::at_home(key_codec.clone(), None);
        stream.values = Some(topic.codecs.value.clone());

        let (key_of, arrivals) = (Arc::new(key_of), outlet.clone());
        let arrive = {
            let key_of = key_of.clone();
            move |key, value, scope: &mut Scope<'_>| arrivals.push(key_of(key, &value)?, value, scope)
        };
        let place = move |key, value, scope: &mut Scope<'_>| {
            let key = key_of(key, &value)?;
            let (here, topic) = (scope.record.partition, &scope.job.topics[external.0]);
            let bytes = scope.encoder.key(&*key_codec, &topic.name, &key)?;
            let home = topic.route(bytes.map(|bytes| key_codec.partitioned_part(bytes)), here);
            if home != here {
                return forward(scope, detour, home);
            }
            // One that is here by chance takes the detour too, or it would overtake earlier ones of its key.
            let (detours, own) = (&mut scope.agenda.detours[source.0], bytes.unwrap_or_default());
            if topic.partitions == 1 || bytes == scope.record.key && !detours.has_pending(own) {
                return outlet.push(key, value, scope);
            }
            detours.leave(own, scope.origin.offset);
            forward(scope, detour, home)
        };
        let first = graph.add_source(
            external,
            SourceKind::External,
            Arc::new(Decoder { topic: topic.clone(), next: place }),
        );
        let arrivals = Arc::new(Decoder { topic: topic.clone(), next: arrive });
        let second = graph.add_source(detour, SourceKind::Forwarded(first), arrivals);
        graph.run_together(&[first, second]);
        stream.sources.push(second);
        stream
    }
}

fn forward(scope: &mut Scope<'_>, detour: TopicId, partition: Partition) -> Result<(), Fault> {
    let Origin { topic, partition: Partition(from), offset: Offset(offset) } = scope.origin;
    let mut headers = HeadersBuf::default();
    headers.add(ORIGIN, format!("{topic}/{from}/{offset}"));
    headers.extend(scope.record.headers);
    let record = Record { partition, headers: headers.view(), ..scope.record };
    scope.outbox.stage(detour, &scope.job.topics[detour.0], &record)
}

/// Takes the origin off a forwarded record.
pub(crate) fn split_origin<'a>(record: &mut Record<'a>) -> Option<Origin<&'a str>> {
    let mut rest = record.headers;
    let header = rest.next().filter(|header| header.name == ORIGIN.as_bytes())?;
    let mut parts = str::from_utf8(header.value?).ok()?.split('/');
    let (topic, partition, offset) =
        (parts.next()?, parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    record.headers = rest;
    Some(Origin { topic, partition: Partition(partition), offset: Offset(offset) })
}
