//! The side that has the foreign keys: it subscribes to right rows, and joins their replies.

use std::sync::Arc;

use tidemill_api::{Fault, SharedCodec};

use super::messages::{Ask, Reply, Request};
use crate::Topic;
use crate::join::Kind;
use crate::state::Key;
use crate::table::{Change, View};
use crate::task::{Delivery, Scope};
use crate::topology::{Outlet, TopicId};

pub(super) type ForeignKey<K, V, K2> = dyn Fn(&K, &V) -> Option<K2> + Send + Sync;

pub(super) struct Left<K, V, K2, R, F> {
    pub(super) kind: Kind,
    pub(super) keys: SharedCodec<K>,
    pub(super) rows: View<K, V>,
    pub(super) foreign_key: Box<ForeignKey<K, V, K2>>,
    pub(super) requests: (TopicId, Topic<K2, Request>),
    /// The topic in which the primary keys come back as keys.
    pub(super) replies: TopicId,
    pub(super) join: F,
    pub(super) outlet: Arc<Outlet<K, Change<R>>>,
}

impl<K: 'static, V, K2: 'static, R, F> Left<K, V, K2, R, F> {
    pub(super) fn on_change<V2>(&self, key: K, change: Change<V>, scope: &mut Scope<'_>) -> Result<(), Fault>
    where
        F: Fn(V, Option<V2>) -> Option<R>,
    {
        if !change.is_latest || change.old.is_none() && change.new.is_none() {
            return Ok(());
        }
        let [old, new] = [&change.old, &change.new].map(|row| self.target(&key, row.as_ref()?));
        let is_inner = !self.kind.keeps_left();
        let mut ask = if is_inner { Ask::IfPresent } else { Ask::Always };
        match (&old, &new) {
            (Some(old), Some(new)) if self.bytes(old, scope)? != self.bytes(new, scope)? => {
                self.send(Ask::Leave, &key, old, scope)?;
                // If the new right row is not there, the result with the old one must go.
                ask = Ask::Always;
            }
            // The deletion is stamped no earlier than the result that it deletes, which takes the right row's time.
            (Some(old), None) if is_inner => self.send(Ask::LeaveWithFarewell, &key, old, scope)?,
            (Some(old), None) => self.send(Ask::Leave, &key, old, scope)?,
            _ => {}
        }
        match new {
            Some(new) => self.send(ask, &key, &new, scope),
            None if is_inner => Ok(()),
            None => self.emit(key, change.new.and_then(|value| (self.join)(value, None)), scope),
        }
    }

    /// The replies of one right row keep their order, but those of two rows do not. So one counts only while the left
    /// row names its sender.
    pub(super) fn on_reply<V2>(&self, key: K, reply: Reply<V2>, scope: &mut Scope<'_>) -> Result<(), Fault>
    where
        F: Fn(V, Option<V2>) -> Option<R>,
    {
        let row = (self.rows)(&key, None, scope)?;
        match (reply, row.and_then(|row| Some((self.target(&key, &row.value)?, row.value)))) {
            (Reply::Row { foreign_key, value }, Some((target, left)))
                if self.bytes(&target, scope)? == foreign_key =>
            {
                self.emit(key, (self.join)(left, value), scope)
            }
            (Reply::Row { .. }, _) => Ok(()),
            (Reply::Farewell, None) => self.emit(key, None, scope),
            // The row is back. If it has no match now, nothing else would delete its earlier result.
            (Reply::Farewell, Some((target, _))) => self.send(Ask::Always, &key, &target, scope),
        }
    }

    fn target(&self, key: &K, value: &V) -> Option<K2> {
        (self.foreign_key)(key, value).filter(|target| !self.requests.1.codecs.key.is_null(target))
    }

    fn bytes(&self, target: &K2, scope: &mut Scope<'_>) -> Result<Key, Fault> {
        scope.key_bytes(&*self.requests.1.codecs.key, self.requests.0, target)
    }

    fn send(&self, ask: Ask, key: &K, target: &K2, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let primary_key = scope.key_bytes(&*self.keys, self.replies, key)?;
        let request = Request { ask, partition: scope.record.partition, primary_key };
        scope.write(self.requests.0, &self.requests.1, (target, &request), Delivery::Each)
    }

    fn emit(&self, key: K, new: Option<R>, scope: &mut Scope<'_>) -> Result<(), Fault> {
        self.outlet.push(key, Change { new, old: None, is_insert: false, is_latest: true }, scope)
    }
}
