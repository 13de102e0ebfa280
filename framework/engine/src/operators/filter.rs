use crate::Stream;

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Keeps the records for which `keep` holds.
    pub fn filter(self, keep: impl Fn(&K, &V) -> bool + Send + Sync + 'static) -> Self {
        self.then_same(move |key, value, outlet, scope| match keep(&key, &value) {
            true => outlet.push(key, value, scope),
            false => Ok(()),
        })
    }
}
