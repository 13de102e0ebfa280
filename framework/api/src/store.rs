use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};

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
