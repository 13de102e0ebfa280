use std::sync::Arc;

use tidemill_api::{Codec, SharedCodec};

use super::hopping::HoppingPanes;
use super::operator::{Operator, Panes};
use super::sessions::{Merge, SessionPanes};
use super::site::Site;
use super::sliding::SlidingPanes;
use super::{Sessions, Windowed, WindowedKey, Windows};
use crate::aggregate::{Feed, Updates};
use crate::coding::Codecs;
use crate::state::StampedCodec;
use crate::topology::Keys;
use crate::{Stream, Table};

/// An aggregate `A` for each key `K` and window. A window leaves the store when it closes.
///
/// A result has the latest timestamp among its records. To have both the updates and the final results, clone it.
#[must_use = "windows do nothing until their updates or their final results are taken"]
pub struct WindowedTable<'t, K, A> {
    updates: Table<'t, Windowed<K>, A>,
    finals: Stream<'t, Windowed<K>, A>,
}

impl<'t, K: Clone + 'static, A: Clone + 'static> WindowedTable<'t, K, A> {
    /// Every change of every window. A session that grows is deleted and comes back with its new bounds.
    /// A window that closes gets no tombstone.
    pub fn updates(self) -> Table<'t, Windowed<K>, A> {
        self.updates
    }

    /// The result of each window, once, when it closes. It has no headers. If an operator downstream fails on it, the
    /// result is the dead letter, and the record that closed the window is not.
    pub fn on_close(self) -> Stream<'t, Windowed<K>, A> {
        self.finals
    }

    pub(super) fn of_windows(
        feed: Feed<'t, K, A>,
        name: &str,
        codec: impl Codec<Item = A>,
        windows: Windows,
    ) -> Self {
        if let Some(flaw) = windows.flaw() {
            feed.site.topology.mistake(format!("the windows of {name} {flaw}"));
        }
        match windows {
            Windows::Hopping(windows) => Self::new(feed, name, codec, |at| HoppingPanes::new(at, windows)),
            Windows::Sliding(windows) => Self::new(feed, name, codec, |at| SlidingPanes::new(at, windows)),
        }
    }

    pub(super) fn of_sessions(
        feed: Feed<'t, K, A>,
        name: &str,
        codec: impl Codec<Item = A>,
        (sessions, merge): (Sessions, Merge<A>),
    ) -> Self {
        Self::new(feed, name, codec, |at| SessionPanes::new(at, sessions, merge))
    }

    fn new<P: Panes<K, A>>(
        feed: Feed<'t, K, A>,
        name: &str,
        codec: impl Codec<Item = A>,
        open: impl FnOnce(&Site<'_, K, A>) -> P,
    ) -> Self {
        let (stream, key_codec) = (&feed.site, feed.site.key_codec_for(name));
        let codec: SharedCodec<A> = Arc::new(codec);
        let panes =
            open(&Site { stream, name, codecs: Codecs::new(key_codec.clone(), StampedCodec(codec.clone())) });
        let codecs = Codecs { key: Arc::new(WindowedKey::of(key_codec, panes.timing().size)), value: codec };

        // A window's result is made in the task of its inner key, which is where its codec places it.
        let partitioner = stream.keys.partitioner.clone();
        let partitioner =
            partitioner.map(|inner| Arc::new(move |key: &Windowed<K>, count| inner(&key.key, count)) as _);
        let (mut finals, outlet) = stream.sibling();
        (finals.keys, finals.values) =
            (Keys::at_home(codecs.key.clone(), partitioner), Some(codecs.value.clone()));
        let (updates, mut table) = Updates::new(&finals, codecs.value.clone());

        let viewed = panes.clone();
        table.view = Some(Arc::new(move |key, _, scope| viewed.get(key, scope)));
        let operator = Arc::new(Operator { panes, updates, finals: outlet, codecs });
        let woken = operator.clone();
        stream.on_wake(move |scope| woken.close_due(scope));
        feed.plug_into(operator);
        Self { updates: table, finals }
    }
}

impl<K: Clone + 'static, A: Clone + 'static> Clone for WindowedTable<'_, K, A> {
    fn clone(&self) -> Self {
        Self { updates: self.updates.clone(), finals: self.finals.clone() }
    }
}
