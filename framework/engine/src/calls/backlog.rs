//! Where each record in one task's store stands: waiting for its key's turn, being called for, or answered.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::mem;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use tidemill_api::{Fault, FaultKind};

use super::Calls;
use super::request::{Inbox, Lane};
use crate::log::RecordTime;
use crate::worker::Warnings;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

/// A key in the store. They are used again, so that neither the cache nor the changelog fills with deleted ones.
pub(super) type Berth = i64;

pub(super) struct Entry<R> {
    pub(super) berth: Berth,
    pub(super) sequence: u64,
    pub(super) time: RecordTime,
    pub(super) lane: Option<Lane>,
    failures: u32,
    pub(super) answer: Option<Result<R, Fault>>,
}

/// The collections hold sequence numbers.
pub(super) struct Backlog<R> {
    /// What has been put into the store, and what has been deleted from it, since the last wake began.
    /// Either may have been undone, so the next wake asks the store.
    pub(super) arrived: VecDeque<Berth>,
    pub(super) forwarded: Vec<Entry<R>>,
    pub(super) free: Vec<Berth>,
    pub(super) inbox: Arc<Inbox<R>>,
    berths: Berth,
    next_sequence: u64,
    entries: BTreeMap<u64, Entry<R>>,
    by_time: BTreeSet<(RecordTime, u64)>,
    /// Those behind the one whose turn it is.
    lanes: HashMap<Lane, VecDeque<u64>>,
    ready: VecDeque<u64>,
    retries: BTreeSet<(Instant, u64)>,
    answered: BTreeSet<u64>,
    warnings: Warnings,
}

impl<R> Backlog<R> {
    /// From the sequence numbers and the berths in a store.
    pub(super) fn new(mut stored: Vec<(u64, Berth)>, now: Instant) -> Self {
        stored.sort_unstable();
        let taken: HashSet<_> = stored.iter().map(|&(_, berth)| berth).collect();
        let berths = taken.iter().max().map_or(0, |last| last + 1);
        Self {
            arrived: stored.iter().map(|&(_, berth)| berth).collect(),
            forwarded: Vec::new(),
            free: (0..berths).filter(|berth| !taken.contains(berth)).collect(),
            inbox: Arc::default(),
            berths,
            next_sequence: stored.last().map_or(0, |(sequence, _)| sequence + 1),
            entries: BTreeMap::new(),
            by_time: BTreeSet::new(),
            lanes: HashMap::new(),
            ready: VecDeque::new(),
            retries: BTreeSet::new(),
            answered: BTreeSet::new(),
            warnings: Warnings::new(now),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.arrived.len() + self.entries.len()
    }

    /// The sequence number and the berth for a record that is about to be stored.
    pub(super) fn reserve(&mut self) -> (u64, Berth) {
        let berth = self.free.pop().unwrap_or(self.berths);
        (self.berths, self.next_sequence) = (self.berths.max(berth + 1), self.next_sequence + 1);
        self.arrived.push_back(berth);
        (self.next_sequence - 1, berth)
    }

    pub(super) fn admit(&mut self, berth: Berth, sequence: u64, time: RecordTime, lane: Option<Lane>) {
        self.insert(Entry { berth, sequence, time, lane, failures: 0, answer: None });
        match lane.and_then(|lane| self.lanes.get_mut(&lane)) {
            Some(waiting) => waiting.push_back(sequence),
            None => {
                self.lanes.extend(lane.map(|lane| (lane, VecDeque::new())));
                self.ready.push_back(sequence);
            }
        }
    }

    pub(super) fn insert(&mut self, entry: Entry<R>) {
        self.by_time.insert((entry.time, entry.sequence));
        self.answered.extend(entry.answer.as_ref().map(|_| entry.sequence));
        self.entries.insert(entry.sequence, entry);
    }

    /// Takes in the answers that have come.
    pub(super) fn collect(&mut self, name: &str, limits: &Calls, now: Instant) {
        let answers = mem::take(&mut *self.inbox.lock().unwrap_or_else(PoisonError::into_inner));
        for (sequence, answer) in answers {
            let Some(Entry { failures, .. }) = self.entries.get_mut(&sequence) else { continue };
            match answer.map_err(|fault| fault.at(format!("a call of {name}"))) {
                Err(fault) if fault.kind() == FaultKind::Passing => {
                    *failures = failures.saturating_add(1);
                    if limits.attempts.is_some_and(|attempts| *failures >= attempts) {
                        let fault =
                            Fault::bad_record(format!("{fault}; that was attempt {failures}, the last"));
                        self.conclude(sequence, Err(fault));
                    } else {
                        let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(*failures - 1));
                        self.retries.insert((now + backoff.min(LONGEST_BACKOFF), sequence));
                        self.warnings.warn(now, "trying again", &fault);
                    }
                }
                answer => self.conclude(sequence, answer),
            }
        }
        while self.next_retry().is_some_and(|time| time <= now) {
            self.ready.extend(self.retries.pop_first().map(|(_, sequence)| sequence));
        }
    }

    /// Keeps a record's last answer, and lets the next of its key have its turn.
    pub(super) fn conclude(&mut self, sequence: u64, answer: Result<R, Fault>) {
        let Some(entry) = self.entries.get_mut(&sequence) else { return };
        let is_fatal = answer.as_ref().is_err_and(|fault| fault.kind() == FaultKind::Fatal);
        entry.answer = Some(answer);
        self.answered.insert(sequence);
        let Some(lane) = entry.lane.filter(|_| !is_fatal) else { return };
        match self.lanes.get_mut(&lane).and_then(VecDeque::pop_front) {
            Some(next) => self.ready.push_back(next),
            None => drop(self.lanes.remove(&lane)),
        }
    }

    /// The next entry for which to make a call.
    pub(super) fn next_ready(&self) -> Option<&Entry<R>> {
        self.entries.get(self.ready.front()?)
    }

    pub(super) fn mark_started(&mut self) {
        self.ready.pop_front();
    }

    pub(super) fn has_answer(&self, limits: &Calls) -> bool {
        let is_next = |first| !limits.keeps_input_order || self.entries.keys().next() == Some(first);
        self.answered.first().is_some_and(is_next)
    }

    /// Moves the earliest entry that has an answer to those that are forwarded.
    pub(super) fn forward(&mut self) -> Option<&Entry<R>> {
        let entry = self.entries.remove(&self.answered.pop_first()?)?;
        self.by_time.remove(&(entry.time, entry.sequence));
        self.forwarded.push(entry);
        self.forwarded.last()
    }

    pub(super) fn earliest_time(&self) -> Option<RecordTime> {
        self.by_time.first().map(|&(time, _)| time)
    }

    pub(super) fn next_retry(&self) -> Option<Instant> {
        self.retries.first().map(|&(time, _)| time)
    }
}
