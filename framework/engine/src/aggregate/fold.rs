//! Every aggregate, with or without windows, comes down to one kind of function.

use std::sync::Arc;

use tidemill_api::{BoxError, Fault};

/// Gives a key's next aggregate from its last, if it has one, and a value. `None` deletes the row.
pub(crate) trait Fold<K, V, A>:
    Fn(&K, Option<A>, &V) -> Result<Option<A>, Fault> + Send + Sync + 'static
{
}

impl<K, V, A, F> Fold<K, V, A> for F where
    F: Fn(&K, Option<A>, &V) -> Result<Option<A>, Fault> + Send + Sync + 'static
{
}

/// A fold with its value filled in, which hides the value's type.
pub(crate) type Step<'a, K, A> = &'a dyn Fn(&K, Option<A>) -> Result<Option<A>, Fault>;

pub(crate) fn count<K, V>() -> impl Fold<K, V, i64> {
    aggregate(|| 0, |count: &mut i64, _: &V| *count += 1)
}

pub(crate) fn reduce<K, V: Clone>(reduce: impl Fn(V, &V) -> V + Send + Sync + 'static) -> impl Fold<K, V, V> {
    move |_: &K, last: Option<V>, value: &V| {
        Ok(Some(last.map_or_else(|| value.clone(), |last| reduce(last, value))))
    }
}

pub(crate) fn aggregate<K, V, A>(
    init: impl Fn() -> A + Send + Sync + 'static,
    add: impl Fn(&mut A, &V) + Send + Sync + 'static,
) -> impl Fold<K, V, A> {
    try_aggregate(init, move |_: &K, mut aggregate, value: &V| {
        add(&mut aggregate, value);
        Ok(Some(aggregate))
    })
}

pub(crate) fn try_aggregate<K, V, A>(
    init: impl Fn() -> A + Send + Sync + 'static,
    add: impl Fn(&K, A, &V) -> Result<Option<A>, BoxError> + Send + Sync + 'static,
) -> impl Fold<K, V, A> {
    move |key: &K, last: Option<A>, value: &V| Ok(add(key, last.unwrap_or_else(&init), value)?)
}

/// An initial value that several folds can start from.
pub(crate) fn shared<A>(
    init: impl Fn() -> A + Send + Sync + 'static,
) -> impl Fn() -> A + Clone + Send + Sync + 'static {
    let init = Arc::new(init);
    move || init()
}
