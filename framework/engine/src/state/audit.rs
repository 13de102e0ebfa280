use std::collections::BTreeMap;
use std::ops::Bound;

use super::replica::{Direction, Replica};
use crate::log::{Record, TopicInfo};
use crate::{Error, Extent, Job, TopicReader};

type State = BTreeMap<Vec<u8>, (Vec<u8>, Vec<u8>)>;

impl Job {
    /// Checks that each store partition on disk, with the rest of its changelog, gives what all of the changelog
    /// gives. Returns how many keys on disk it has compared. It is for tests: no worker may be running, and
    /// it holds a partition in memory. A copy that a job would rebuild is deleted.
    pub fn audit_state(&self) -> Result<u64, Error> {
        let mut compared = 0;
        for (changelog, at) in self.changelog_partitions() {
            let in_use = || Error::LocalCopy(format!("{at} is in use"));
            let mut replica = self.shelf.claim(&at, self.clock.now()).ok_or_else(in_use)?;
            let held = self.log.offsets(std::slice::from_ref(&at))?.remove(0);
            replica.reconcile(&held, self.clock.wall(), changelog.tombstone_retention)?;
            replica.save()?;
            replica.finish_write()?;
            compared += self.audit(&mut replica, changelog)?;
        }
        Ok(compared)
    }

    fn audit(&self, replica: &mut Replica, changelog: &TopicInfo) -> Result<u64, Error> {
        let (mut local, mut replayed) = (State::new(), State::new());
        for row in replica.rows((Bound::Unbounded, Bound::Unbounded), Direction::Ascending) {
            apply(&mut local, &row.map_err(|error| replica.fail(error))?.record());
        }
        let (on_disk, own) = (local.len() as u64, replica.changelog.partition);
        let only_own = |partition| (partition != own).then_some(crate::log::Offset(u64::MAX));
        TopicReader::open_at(&*self.log, changelog, Extent::Existing, only_own)?.for_each(|record| {
            apply(&mut replayed, &record);
            if record.offset >= replica.stamp().offset {
                apply(&mut local, &record);
            }
            Ok::<_, Error>(())
        })?;
        match local.keys().chain(replayed.keys()).find(|&key| local.get(key) != replayed.get(key)) {
            None => Ok(on_disk),
            Some(key) => Err(Error::LocalCopy(format!(
                "{} differs from a fresh replay at the key {:?}",
                replica.changelog,
                String::from_utf8_lossy(key)
            ))),
        }
    }
}

fn apply(state: &mut State, record: &Record<'_>) {
    let key = record.key.unwrap_or_default().to_vec();
    match record.value {
        Some(value) => state.insert(key, (value.to_vec(), record.headers.packed().to_vec())),
        None => state.remove(&key),
    };
}
