use crate::Stream;
use crate::coding::{Codecs, Nothing};
use crate::state::{Schedule, Series, Stamped, StoreSpec};

/// Where a windowed aggregate declares its stores.
pub(super) struct Site<'a, K, A> {
    pub(super) stream: &'a Stream<'a, K, ()>,
    pub(super) name: &'a str,
    pub(super) codecs: Codecs<K, Stamped<A>>,
}

impl<K: 'static, A: 'static> Site<'_, K, A> {
    /// Windows by their start and key. The grace is no part of a `kind`: it may change between runs.
    pub(super) fn by_time(&self, kind: String) -> Schedule<K, Stamped<A>> {
        Schedule::new(self.stream, StoreSpec { name: self.name, kind, codecs: self.codecs.clone() })
    }

    /// Windows by their key and start, for kinds that look at a window's neighbours, and when to close each.
    pub(super) fn by_key(&self, kind: String) -> (Series<K, Stamped<A>>, Schedule<K, ()>) {
        let closings = StoreSpec {
            name: &format!("{}-closings", self.name),
            kind: format!("closings of {kind}"),
            codecs: Codecs::new(self.codecs.key.clone(), Nothing),
        };
        let windows = StoreSpec { name: self.name, kind, codecs: self.codecs.clone() };
        (Series::new(self.stream, windows, None), Schedule::new(self.stream, closings))
    }
}
