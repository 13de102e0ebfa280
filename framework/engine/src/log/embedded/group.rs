use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::log::{LogError, Rebalance, TopicPartition};

/// Deals partitions out to the members in turn. One moves only after its owner has released it.
#[derive(Debug, Default)]
pub(super) struct Group {
    /// The current incarnation of each name.
    members: BTreeMap<String, u64>,
    /// The incarnations whose session has ended, and what each of them owned.
    expired: BTreeMap<String, (u64, Vec<TopicPartition>)>,
    /// The topics that each name last asked for. Versions of a job may differ in them.
    anchors: BTreeMap<String, BTreeSet<Arc<str>>>,
    owners: BTreeMap<TopicPartition, Option<u64>>,
    joins: u64,
    /// Each seat holds a clone.
    attendance: Arc<()>,
}

/// A member's standing in the group.
#[derive(Debug)]
pub(super) struct Seat {
    name: String,
    incarnation: u64,
    revoked: Vec<TopicPartition>,
    _attendance: Arc<()>,
}

impl Group {
    pub(super) fn join(&mut self, name: &str, partitions: Vec<TopicPartition>) -> Seat {
        self.joins += 1;
        self.expired.remove(name);
        if let Some(fenced) = self.members.insert(name.to_owned(), self.joins) {
            self.free_all(fenced);
        }
        self.anchors.insert(name.to_owned(), partitions.iter().map(|at| at.topic.clone()).collect());
        for partition in partitions {
            self.owners.entry(partition).or_default();
        }
        Seat {
            name: name.to_owned(),
            incarnation: self.joins,
            revoked: Vec::new(),
            _attendance: self.attendance.clone(),
        }
    }

    /// Whether any member has neither left nor been dropped.
    pub(super) fn is_attended(&self) -> bool {
        Arc::strong_count(&self.attendance) > 1
    }

    pub(super) fn leave(&mut self, seat: &Seat) {
        self.members.retain(|_, incarnation| *incarnation != seat.incarnation);
        self.free_all(seat.incarnation);
    }

    pub(super) fn expire(&mut self, name: &str) {
        let Some(incarnation) = self.members.remove(name) else { return };
        let owned = self.owners.iter().filter(|(_, owner)| **owner == Some(incarnation));
        let lost = owned.map(|(partition, _)| partition.clone()).collect();
        self.expired.insert(name.to_owned(), (incarnation, lost));
        self.free_all(incarnation);
    }

    /// Refuses a member that may have lost its partitions.
    pub(super) fn check_session(&self, seat: &Seat) -> Result<(), LogError> {
        match self.is_expired(seat) {
            true => Err(LogError::Unavailable(format!("{} has lost its place in the group", seat.name))),
            false => self.check(seat),
        }
    }

    fn check(&self, seat: &Seat) -> Result<(), LogError> {
        match self.members.get(&seat.name) == Some(&seat.incarnation) || self.is_expired(seat) {
            true => Ok(()),
            false => Err(LogError::fatal(format!("another worker has joined as {}", seat.name))),
        }
    }

    fn is_expired(&self, seat: &Seat) -> bool {
        self.expired.get(&seat.name).is_some_and(|(incarnation, _)| *incarnation == seat.incarnation)
    }

    /// Frees what the member was last told to give up, and says whether that was anything.
    pub(super) fn release(&mut self, seat: &mut Seat) -> Result<bool, LogError> {
        self.check(seat)?;
        if self.is_expired(seat) {
            seat.revoked.clear();
        }
        let any = !seat.revoked.is_empty();
        self.owners.extend(seat.revoked.drain(..).map(|partition| (partition, None)));
        Ok(any)
    }

    pub(super) fn rebalance(&mut self, seat: &mut Seat) -> Option<Rebalance> {
        let me = seat.incarnation;
        if let Some((_, lost)) = self.expired.remove(&seat.name) {
            self.members.insert(seat.name.clone(), me);
            return Some(Rebalance::Lost(lost));
        }
        let mut assigned = Vec::new();
        for (turn, (partition, owner)) in self.owners.iter().enumerate() {
            let mut in_turn =
                self.members.iter().cycle().skip(turn % self.members.len().max(1)).take(self.members.len());
            let Some((_, &due)) = in_turn.find(|(name, _)| self.anchors[*name].contains(&partition.topic))
            else {
                continue;
            };
            match *owner {
                Some(owner) if owner == me && due != me => seat.revoked.push(partition.clone()),
                None if due == me => assigned.push(partition.clone()),
                _ => {}
            }
        }
        if !seat.revoked.is_empty() {
            return Some(Rebalance::Revoke(seat.revoked.clone()));
        }
        self.owners.extend(assigned.iter().map(|partition| (partition.clone(), Some(me))));
        (!assigned.is_empty()).then_some(Rebalance::Assign(assigned))
    }

    fn free_all(&mut self, incarnation: u64) {
        self.owners.values_mut().filter(|owner| **owner == Some(incarnation)).for_each(|owner| *owner = None);
    }
}
