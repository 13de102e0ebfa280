//! Tables in memory that outlive a simulated process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::fate::Fate;
use crate::log::TopicPartition;
use crate::state::table::{Bounds, Pairs, Slice, Table, TableError, Tables};

/// What one machine's disk holds.
pub(super) type Platter = Arc<Mutex<BTreeMap<TopicPartition, Stored>>>;

#[derive(Default)]
pub(super) struct Stored {
    pairs: BTreeMap<Vec<u8>, Slice>,
    is_damaged: bool,
}

/// That disk as one process sees it.
#[derive(Clone)]
pub(super) struct FaultyDisk {
    pub(super) platter: Platter,
    pub(super) fate: Arc<Fate>,
}

impl Tables for FaultyDisk {
    fn table(&self, changelog: &TopicPartition) -> Arc<dyn Table> {
        Arc::new(FaultyTable { disk: self.clone(), at: changelog.clone() })
    }
}

struct FaultyTable {
    disk: FaultyDisk,
    at: TopicPartition,
}

impl FaultyTable {
    fn platter(&self) -> Result<MutexGuard<'_, BTreeMap<TopicPartition, Stored>>, TableError> {
        match self.disk.fate.survives(500) {
            true => Ok(self.disk.platter.lock().unwrap_or_else(PoisonError::into_inner)),
            false => Err(TableError::Unusable("the process is dead".into())),
        }
    }

    fn access<T>(&self, action: impl FnOnce(&mut BTreeMap<Vec<u8>, Slice>) -> T) -> Result<T, TableError> {
        let mut platter = self.platter()?;
        let stored = platter.entry(self.at.clone()).or_default();
        stored.is_damaged |= self.disk.fate.strikes(300, |faults| &mut faults.disk_faults);
        if stored.is_damaged {
            Err(TableError::Damaged("a checksum is wrong".into()))
        } else {
            Ok(action(&mut stored.pairs))
        }
    }
}

impl Table for FaultyTable {
    fn open(&self) -> Result<(), TableError> {
        self.access(|_| ())
    }

    fn get(&self, key: &[u8]) -> Result<Option<Slice>, TableError> {
        self.access(|pairs| pairs.get(key).cloned())
    }

    fn range(&self, bounds: Bounds) -> Pairs {
        let found = self.access(|pairs| {
            pairs.range(bounds).map(|(key, value)| Ok((key.into(), value.clone()))).collect()
        });
        Box::new(found.unwrap_or_else(|error| vec![Err(error)]).into_iter())
    }

    fn write(&self, changes: &mut dyn Iterator<Item = (&[u8], Option<&[u8]>)>) -> Result<(), TableError> {
        if self.disk.fate.strikes(200, |faults| &mut faults.disk_faults) {
            return Err(TableError::Unusable("the disk is full".into()));
        }
        self.access(|pairs| {
            for (key, value) in changes {
                match value {
                    Some(value) => pairs.insert(key.to_vec(), value.into()),
                    None => pairs.remove(key),
                };
            }
        })
    }

    fn wipe(&self) -> Result<(), TableError> {
        self.platter().map(|mut platter| drop(platter.remove(&self.at)))
    }
}
