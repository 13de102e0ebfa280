//! What a join of streams does with each record.

use std::sync::Arc;

use smallvec::SmallVec;
use tidemill_api::Fault;

use super::JoinWindow;
use super::unmatched::Unmatched;
use crate::coding::Codecs;
use crate::log::RecordTime;
use crate::state::{Series, Slot};
use crate::task::Scope;
use crate::topology::Outlet;

pub(super) struct Pairing<K, L, R, T, Joiner> {
    pub(super) left: Side<K, L, T>,
    pub(super) right: Side<K, R, T>,
    pub(super) joiner: Joiner,
    pub(super) outlet: Arc<Outlet<K, T>>,
}

pub(super) struct Side<K, V, T> {
    pub(super) name: String,
    /// Where the partners of its records lie.
    pub(super) window: JoinWindow,
    pub(super) codecs: Codecs<K, V>,
    pub(super) kept: Series<K, V>,
    /// If its records give a result without a partner too.
    pub(super) unmatched: Option<Unmatched<K, V, T>>,
    pub(super) late: Option<Arc<Outlet<K, V>>>,
}

impl<K: Clone + 'static, L: Clone + 'static, R: Clone + 'static, T, Joiner: Fn(&L, &R) -> T>
    Pairing<K, L, R, T, Joiner>
{
    #[inline]
    pub(super) fn receive_left(&self, key: K, value: L, scope: &mut Scope<'_>) -> Result<(), Fault> {
        self.receive((&self.left, &self.right), &self.joiner, key, value, scope)
    }

    #[inline]
    pub(super) fn receive_right(&self, key: K, value: R, scope: &mut Scope<'_>) -> Result<(), Fault> {
        self.receive((&self.right, &self.left), |right, left| (self.joiner)(left, right), key, value, scope)
    }

    /// Gives the results of the records whose wait has ended: by time, and on a tie the right ones first.
    pub(super) fn release_unmatched(&self, scope: &mut Scope<'_>) -> Result<(), Fault> {
        let (left, right) = (self.left.unmatched.as_ref(), self.right.unmatched.as_ref());
        loop {
            let first_left = left.map_or(Ok(None), |left| left.first_due(scope))?;
            let first_right = right.map_or(Ok(None), |right| right.first_due(scope))?;
            let goes_on = match (left.zip(first_left), right.zip(first_right)) {
                (left, Some((right, time))) if left.is_none_or(|(_, other)| time <= other) => {
                    right.release_first(time, &self.outlet, scope)?
                }
                (Some((left, time)), _) => left.release_first(time, &self.outlet, scope)?,
                (None, _) => false,
            };
            if !goes_on {
                return Ok(());
            }
        }
    }

    /// Moves the clock that both sides share, and reads it. An inner join needs none.
    #[inline]
    fn observe(&self, scope: &mut Scope<'_>) -> Result<RecordTime, Fault> {
        let (time, left, right) = (scope.time, self.left.unmatched.as_ref(), self.right.unmatched.as_ref());
        let now = left.map_or(Ok(RecordTime::MAX), |left| left.waiting.observe(scope, time))?;
        Ok(now.max(right.map_or(Ok(now), |right| right.waiting.observe(scope, time))?))
    }

    #[inline]
    fn receive<V: Clone + 'static, Partner: Clone + 'static>(
        &self,
        (own, other): (&Side<K, V, T>, &Side<K, Partner, T>),
        join: impl Fn(&V, &Partner) -> T,
        key: K,
        value: V,
        scope: &mut Scope<'_>,
    ) -> Result<(), Fault> {
        let (time, now) = (scope.time, self.observe(scope)?);
        if own.codecs.key.is_null(&key) || own.codecs.value.is_null(&value) {
            return own.receive_null(key, &value, &self.outlet, scope);
        }
        if time == now {
            self.release_unmatched(scope)?;
        }

        let (first, last) = (time.minus(own.window.before), time.plus(own.window.after));
        let partners = other.kept.range(scope, &key, first..=last)?;
        let mut results: SmallVec<[_; 2]> =
            partners.map(|(slot, partner)| (slot, join(&value, partner))).collect();
        if let Some(unmatched) = &other.unmatched {
            results.iter().try_for_each(|&(slot, _)| unmatched.remove(slot, &key, scope))?;
        }
        let mut waits = None;
        match own.unmatched.as_ref().filter(|_| results.is_empty()) {
            Some(unmatched) if last < now => results.push((Slot::at(time), (unmatched.alone)(&value))),
            Some(unmatched) => waits = Some((unmatched, value.clone())),
            None => {}
        }
        if let Some((slot, (unmatched, value))) = own.keep(&key, value, scope)?.zip(waits) {
            unmatched.add(slot, &key, value, scope)?;
        }

        let keys = std::iter::repeat_n(key, results.len());
        results.into_iter().zip(keys).try_for_each(|((slot, result), key)| {
            scope.at(time.max(slot.time), |scope| self.outlet.push(key, result, scope))
        })
    }
}

impl<K: Clone + 'static, V: 'static, T> Side<K, V, T> {
    /// Keeps the scope's record for partners to come and says where, unless it is too late for that.
    #[inline]
    fn keep(&self, key: &K, value: V, scope: &mut Scope<'_>) -> Result<Option<Slot>, Fault> {
        let time = scope.time;
        self.kept.observe(scope, time)?;
        let mut kept = self.kept.since(scope, key, time)?;
        if !kept.has_expired(time) {
            return kept.append(time, value).map(Some);
        }
        match &self.late {
            Some(late) => late.push(key.clone(), value, scope)?,
            None => self.kept.set_aside(scope, time),
        }
        Ok(None)
    }

    #[cold]
    fn receive_null(
        &self,
        key: K,
        value: &V,
        outlet: &Outlet<K, T>,
        scope: &mut Scope<'_>,
    ) -> Result<(), Fault> {
        let half = match (&self.unmatched, self.codecs.value.is_null(value)) {
            (Some(unmatched), false) => return outlet.push(key, (unmatched.alone)(value), scope),
            (None, false) => "key",
            (_, true) => "value",
        };
        scope.set_aside(Fault::bad_record(format!("its {half} is null, so {} cannot join it", self.name)));
        Ok(())
    }
}
