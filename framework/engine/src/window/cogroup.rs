use tidemill_api::Codec;

use super::sessions::merging;
use super::{Sessions, WindowedTable, Windows};
use crate::Cogrouped;
use crate::aggregate::{NullValues, fold};

/// Several grouped streams on their way to one aggregate in [`Windows`] or [`Sessions`].
///
/// They share one clock, and their late records are dead letters. All else is as for a
/// [`WindowedGroup`](crate::WindowedGroup).
#[must_use = "windows do nothing until they are aggregated"]
pub struct WindowedCogroup<'t, K, A, W> {
    cogrouped: Cogrouped<'t, K, A>,
    windows: W,
}

impl<'t, K, A> Cogrouped<'t, K, A> {
    /// See [`Grouped::window`](crate::Grouped::window).
    pub fn window(self, windows: impl Into<Windows>) -> WindowedCogroup<'t, K, A, Windows> {
        WindowedCogroup { cogrouped: self, windows: windows.into() }
    }

    /// See [`Grouped::sessions`](crate::Grouped::sessions).
    pub fn sessions(self, sessions: Sessions) -> WindowedCogroup<'t, K, A, Sessions> {
        WindowedCogroup { cogrouped: self, windows: sessions }
    }
}

impl<'t, K: Clone + 'static, A: Clone + 'static> WindowedCogroup<'t, K, A, Windows> {
    /// The aggregate of each window, which starts as `init()`.
    pub fn aggregate(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
    ) -> WindowedTable<'t, K, A> {
        let feed = self.cogrouped.feed(name, self.windows.null_values(), init);
        WindowedTable::of_windows(feed, name, codec, self.windows)
    }
}

impl<'t, K: Clone + 'static, A: Clone + 'static> WindowedCogroup<'t, K, A, Sessions> {
    /// The aggregate of each session. `merge` takes the sessions that a record reaches into `init()`, the earlier first.
    pub fn aggregate(
        self,
        name: &str,
        codec: impl Codec<Item = A>,
        init: impl Fn() -> A + Send + Sync + 'static,
        merge: impl Fn(&mut A, A) + Send + Sync + 'static,
    ) -> WindowedTable<'t, K, A> {
        let init = fold::shared(init);
        let feed = self.cogrouped.feed(name, NullValues::Folded, init.clone());
        WindowedTable::of_sessions(feed, name, codec, (self.windows, merging(init, merge)))
    }
}
