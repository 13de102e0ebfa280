use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::ops::RangeBounds;

use crate::Fault;

/// State that business logic keeps by key.
///
/// A `HashMap` is one, so tests of the logic need no engine.
///
/// ```
/// use std::collections::HashMap;
/// use tidemill_api::{Fault, KeyValueStore};
///
/// fn count(visits: &mut impl KeyValueStore<String, u64>, page: &String) -> Result<u64, Fault> {
///     let count = visits.get(page)?.map_or(1, |before| before + 1);
///     visits.put(page, count)?;
///     Ok(count)
/// }
///
/// let mut visits = HashMap::new();
/// count(&mut visits, &"/".into())?;
/// assert_eq!(count(&mut visits, &"/".into())?, 2);
/// # Ok::<(), Fault>(())
/// ```
pub trait KeyValueStore<K, V> {
    /// The value of `key`. It takes `&mut self` so that a store may fill a cache.
    fn get(&mut self, key: &K) -> Result<Option<&V>, Fault>;

    /// Sets the value of `key`. A value that the store cannot hold is refused and changes nothing.
    fn put(&mut self, key: &K, value: V) -> Result<(), Fault>;

    /// Removes `key`, if it is there.
    fn delete(&mut self, key: &K) -> Result<(), Fault>;
}

impl<K: Clone + Eq + Hash, V, S: BuildHasher> KeyValueStore<K, V> for HashMap<K, V, S> {
    fn get(&mut self, key: &K) -> Result<Option<&V>, Fault> {
        Ok(HashMap::get(self, key))
    }

    fn put(&mut self, key: &K, value: V) -> Result<(), Fault> {
        self.insert(key.clone(), value);
        Ok(())
    }

    fn delete(&mut self, key: &K) -> Result<(), Fault> {
        self.remove(key);
        Ok(())
    }
}

/// A store that can be read in the order of its keys' bytes, from either end. A scan sees uncommitted changes.
///
/// A `BTreeMap` with text or byte keys is one.
///
/// ```
/// use std::collections::BTreeMap;
/// use tidemill_api::{Fault, OrderedStore};
///
/// fn latest_order(orders: &mut impl OrderedStore<String, u64>, shop: &str) -> Result<Option<u64>, Fault> {
///     let latest = orders.prefix(format!("{shop}/").as_bytes())?.next_back().transpose()?;
///     Ok(latest.map(|(_, cents)| cents))
/// }
///
/// let orders = [("a/2024-01", 5), ("a/2024-02", 7), ("b/2024-03", 9)];
/// let mut orders = BTreeMap::from(orders.map(|(key, cents)| (key.to_owned(), cents)));
/// assert_eq!(latest_order(&mut orders, "a")?, Some(7));
/// # Ok::<(), Fault>(())
/// ```
pub trait OrderedStore<K, V>: KeyValueStore<K, V> {
    /// The entries with these keys. There are none if the range ends before it starts.
    fn range(
        &mut self,
        keys: impl RangeBounds<K>,
    ) -> Result<impl DoubleEndedIterator<Item = Result<(K, V), Fault>>, Fault>
    where
        V: Clone;

    /// The entries whose keys' bytes begin with these.
    fn prefix(
        &mut self,
        prefix: &[u8],
    ) -> Result<impl DoubleEndedIterator<Item = Result<(K, V), Fault>>, Fault>
    where
        V: Clone;
}

impl<K: Clone + Ord, V> KeyValueStore<K, V> for BTreeMap<K, V> {
    fn get(&mut self, key: &K) -> Result<Option<&V>, Fault> {
        Ok(BTreeMap::get(self, key))
    }

    fn put(&mut self, key: &K, value: V) -> Result<(), Fault> {
        self.insert(key.clone(), value);
        Ok(())
    }

    fn delete(&mut self, key: &K) -> Result<(), Fault> {
        self.remove(key);
        Ok(())
    }
}

/// For tests: it looks at every key.
impl<K: Clone + Ord + AsRef<[u8]>, V> OrderedStore<K, V> for BTreeMap<K, V> {
    fn range(
        &mut self,
        keys: impl RangeBounds<K>,
    ) -> Result<impl DoubleEndedIterator<Item = Result<(K, V), Fault>>, Fault>
    where
        V: Clone,
    {
        Ok(self.iter().filter(move |(key, _)| keys.contains(key)).map(cloned))
    }

    fn prefix(
        &mut self,
        prefix: &[u8],
    ) -> Result<impl DoubleEndedIterator<Item = Result<(K, V), Fault>>, Fault>
    where
        V: Clone,
    {
        Ok(self.iter().filter(move |(key, _)| key.as_ref().starts_with(prefix)).map(cloned))
    }
}

fn cloned<K: Clone, V: Clone>((key, value): (&K, &V)) -> Result<(K, V), Fault> {
    Ok((key.clone(), value.clone()))
}
