//! Brings records to an aggregate, whatever the types of their values.

use std::sync::Arc;

use tidemill_api::{Fault, Role, SharedCodec};

use super::{Fold, Step};
use crate::Stream;
use crate::task::Scope;
use crate::window::Late;

/// Keeps aggregates.
pub(crate) trait Aggregator<K, A>: Send + Sync {
    /// Applies `step` to each aggregate that the scope's record belongs to, and says if one of them has closed.
    fn add(&self, key: K, step: Step<'_, K, A>, scope: &mut Scope<'_>) -> Result<Option<Late<K>>, Fault>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NullValues {
    SetAside,
    Folded,
}

/// Builds what follows a stream of late records.
pub(crate) type OnLate<'t, K, V> = Box<dyn FnOnce(Stream<'t, K, V>) + 't>;

/// Streams whose keys are in their tasks, each with its fold.
pub(crate) struct Feed<'t, K, A> {
    /// Has their tasks and keys, and no records.
    pub(crate) site: Stream<'t, K, ()>,
    plugs: Vec<Box<Plug<'t, K, A>>>,
}

type Plug<'t, K, A> = dyn FnOnce(Arc<dyn Aggregator<K, A>>) + 't;

impl<'t, K: 'static, A: 'static> Feed<'t, K, A> {
    /// Of a stream that is keyed and free of nulls, for the aggregate `name`.
    pub(super) fn new<V: 'static>(
        stream: Stream<'t, K, V>,
        name: &str,
        fold: impl Fold<K, V, A>,
        on_late: Option<OnLate<'t, K, V>>,
    ) -> Self {
        let (name, site) = (name.to_owned(), stream.sibling_values().0);
        let plug = move |aggregator: Arc<dyn Aggregator<K, A>>| {
            let late_outlet = on_late.map(|on_late| {
                let (late, outlet) = stream.twin();
                on_late(late);
                outlet
            });
            stream.end(move |key, value, scope| {
                match (aggregator.add(key, &|key, last| fold(key, last, &value), scope)?, &late_outlet) {
                    (None, _) => {}
                    (Some(late), Some(outlet)) => outlet.push(late.key, value, scope)?,
                    (Some(late), None) => scope.set_aside(late.cause(&name)),
                }
                Ok(())
            });
        };
        Self { site, plugs: vec![Box::new(plug)] }
    }

    /// Both, in the same tasks.
    pub(super) fn and(mut self, other: Self) -> Self {
        self.plugs.extend(other.plugs);
        Self { site: self.site.alongside(&other.site).0, plugs: self.plugs }
    }

    pub(crate) fn plug_into(self, aggregator: Arc<dyn Aggregator<K, A>>) {
        self.plugs.into_iter().for_each(|plug| plug(aggregator.clone()));
    }
}

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// The records that the aggregate `name` can use. If the codecs know no null, this costs nothing.
    pub(super) fn foldable(self, name: &str, null_values: NullValues) -> Self {
        let keys = nullable(self.keys.codec.as_ref());
        let values = nullable(self.values.as_ref().filter(|_| null_values == NullValues::SetAside));
        if keys.is_none() && values.is_none() {
            return self;
        }
        let name = name.to_owned();
        self.then_same(move |key, value, outlet, scope| {
            let null = match (&keys, &values) {
                (Some(keys), _) if keys.is_null(&key) => Role::Key,
                (_, Some(values)) if values.is_null(&value) => Role::Value,
                _ => return outlet.push(key, value, scope),
            };
            scope.set_aside(Fault::bad_record(format!("{name} cannot aggregate a null {null}")));
            Ok(())
        })
    }
}

fn nullable<T: 'static>(codec: Option<&SharedCodec<T>>) -> Option<SharedCodec<T>> {
    codec.filter(|codec| codec.null().is_some()).cloned()
}
