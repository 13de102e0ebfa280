//! The side that is referred to: it keeps the subscriptions, and tells subscribers of its rows.

use std::ops::Bound;
use std::sync::Arc;

use tidemill_api::codecs::{Bytes, Int64};
use tidemill_api::{Fault, KeyValueStore, OrderedStore, Role, SharedCodec};

use super::messages::{Ask, Reply, Request};
use crate::Stream;
use crate::coding::{Codecs, decode};
use crate::log::{Partition, Record, RecordTime};
use crate::state::{
    Key, Keyed, Schedule, Slot, Stamped, StampedCodec, StoreSpec, Waiting, WaitingCodec, prefix_end,
    write_delimited,
};
use crate::table::{Change, View};
use crate::task::Scope;
use crate::topology::TopicId;

/// Unfinished broadcasts wait for no time.
const AT_ONCE: Slot = Slot { time: RecordTime(0), tie: 0 };

pub(super) struct Right<K2, V2> {
    keys: SharedCodec<K2>,
    rows: View<K2, V2>,
    requests: TopicId,
    replies: (TopicId, Codecs<Vec<u8>, Reply<V2>>),
    /// From a delimited foreign key and a primary key to the partition of the left row.
    subscribers: Keyed<Vec<u8>, i64>,
    /// By foreign key, the updates that not all subscribers have heard of, each with the subscriber that is next.
    unfinished: Schedule<Vec<u8>, Stamped<Waiting<Vec<u8>>>>,
}

impl<K2: 'static, V2: 'static> Right<K2, V2> {
    pub(super) fn new(
        changes: &Stream<'_, K2, Change<V2>>,
        name: &str,
        rows: View<K2, V2>,
        requests: TopicId,
        replies: (TopicId, Codecs<Vec<u8>, Reply<V2>>),
    ) -> Self {
        let subscribers = StoreSpec {
            name: &format!("{name}-subscribers"),
            kind: "subscriptions of a foreign-key join".into(),
            codecs: Codecs::new(Bytes, Int64),
        };
        let unfinished = StoreSpec {
            name: &format!("{name}-unfinished"),
            kind: "unfinished answers of a foreign-key join".into(),
            codecs: Codecs::new(Bytes, StampedCodec(Arc::new(WaitingCodec(Arc::new(Bytes))))),
        };
        let (subscribers, unfinished) =
            (Keyed::new(changes, subscribers), Schedule::new(changes, unfinished));
        Self { keys: changes.key_codec_for(name), rows, requests, replies, subscribers, unfinished }
    }

    pub(super) fn on_request(&self, key: &K2, request: &Request, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let foreign_key = scope.key_bytes(&*self.keys, self.requests, key)?;
        let (link, partition) = (link(&foreign_key, &request.primary_key), request.partition.0.into());
        let subscribers = self.subscribers.open(scope);
        match request.ask {
            Ask::Leave => return subscribers.delete(&link),
            Ask::LeaveWithFarewell => subscribers.delete(&link)?,
            // Most updates keep their foreign key, and so cost no record in the changelog.
            _ if subscribers.get(&link)? == Some(&partition) => {}
            _ => subscribers.put(&link, partition)?,
        }
        let (time, value) = (self.rows)(key, None, scope)?.map(|row| (row.time, row.value)).unzip();
        let reply = match request.ask {
            Ask::IfPresent if value.is_none() => return Ok(()),
            Ask::LeaveWithFarewell => Reply::Farewell,
            _ => Reply::Row { foreign_key, value },
        };
        let time = time.map_or(scope.time, |time| time.max(scope.time));
        scope.at(time, |scope| self.reply(&reply, [(&*request.primary_key, request.partition)], scope))
    }

    pub(super) fn on_change(&self, key: &K2, change: Change<V2>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        if !change.is_latest {
            return Ok(());
        }
        let foreign_key = scope.key_bytes(&*self.keys, self.requests, key)?;
        let first = link(&foreign_key, &[]);
        self.broadcast(foreign_key, change.new, first, scope)
    }

    /// Goes on with what one record or wake could not finish.
    pub(super) fn on_wake(&self, scope: &mut Scope<'_>) -> Result<(), Fault> {
        while self.unfinished.first(scope)?.is_some()
            && scope.agenda.take_release()
            && let Some(due) = self.unfinished.take_first(scope)?
        {
            let Stamped { time, value: Waiting { headers, value: next } } = due.value;
            let record = Record { key: Some(&due.key), ..Record::default() };
            let key = decode(&*self.keys, &scope.job.topics[self.requests.0].name, Role::Key, &record)?;
            let value = (self.rows)(&key, None, scope)?.map(|row| row.value);
            let go_on = |scope: &mut Scope<'_>| self.broadcast(Key::from_vec(due.key), value, next, scope);
            if let Some(fault) = scope.with(time, headers.view()).attempt(go_on)? {
                scope.set_aside(fault);
            }
        }
        Ok(())
    }

    /// Tells a row to its subscribers from `first` on, or to as many as may be told before the next chance to commit.
    fn broadcast(
        &self,
        foreign_key: Key,
        value: Option<V2>,
        first: Vec<u8>,
        scope: &mut Scope<'_>,
    ) -> Result<(), Fault> {
        let prefix = link(&foreign_key, &[]);
        let Scope { stores, agenda, .. } = scope;
        let (mut page, mut next) = (Vec::new(), None);
        for found in self.subscribers.among(stores).range((Bound::Included(first), prefix_end(&prefix)))? {
            let (link, partition) = found?;
            if !agenda.take_release() {
                next = Some(link);
                break;
            }
            page.push((link, Partition(partition as u32)));
        }
        if let Some(next) = next {
            let rest =
                Stamped { time: scope.time, value: Waiting { headers: scope.headers.into(), value: next } };
            self.unfinished.entry(scope, AT_ONCE, &foreign_key.to_vec())?.put(rest)?;
        }
        if page.is_empty() {
            return Ok(());
        }
        let page = page.iter().map(|(link, partition)| (&link[prefix.len()..], *partition));
        self.reply(&Reply::Row { foreign_key, value }, page, scope)
    }

    /// Encodes a reply once for all these left rows.
    fn reply<'a>(
        &self,
        reply: &Reply<V2>,
        rows: impl IntoIterator<Item = (&'a [u8], Partition)>,
        scope: &mut Scope<'_>,
    ) -> Result<(), Fault> {
        let ((id, codecs), time) = (&self.replies, scope.time);
        let info = &scope.job.topics[id.0];
        let record = scope.encoder.record(codecs, &info.name, (&Vec::new(), reply), scope.headers)?;
        rows.into_iter().try_for_each(|(key, partition)| {
            let partition = info.admit_partition(partition)?;
            scope.outbox.stage(*id, info, &Record { key: Some(key), partition, time, ..record })
        })
    }
}

fn link(foreign_key: &[u8], primary_key: &[u8]) -> Vec<u8> {
    let mut link = Vec::with_capacity(1 + foreign_key.len() + primary_key.len());
    write_delimited(foreign_key, &mut link);
    link.extend_from_slice(primary_key);
    link
}
