//! One call on its way to a thread, and its answer on the way back.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError, Weak};

use tidemill_api::{BoxError, Fault};

use crate::task::Promise;

/// Answers that a task has yet to look at, by the sequence numbers of their records.
pub(super) type Inbox<R> = Mutex<Vec<(u64, Result<R, Fault>)>>;

/// The hash of a key. Calls with the same lane do not overlap.
pub(super) type Lane = u64;

pub(super) struct Request<R> {
    pub(super) lane: Option<Lane>,
    pub(super) call: Call<R>,
    pub(super) reply: Reply<R>,
}

pub(super) struct Call<R>(pub(super) Box<dyn FnOnce() -> Result<R, BoxError> + Send>);

pub(super) struct Reply<R> {
    pub(super) sequence: u64,
    pub(super) inbox: Weak<Inbox<R>>,
    pub(super) _promise: Promise,
}

impl<R> Call<R> {
    pub(super) fn make(self) -> Result<R, Fault> {
        let returned = panic::catch_unwind(AssertUnwindSafe(self.0)).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Fault::fatal(format!("it panicked: {}", text.unwrap_or("no message")))
        })?;
        Ok(returned?)
    }
}

impl<R> Reply<R> {
    /// It is not once its task has gone back to a commit or has moved away.
    pub(super) fn is_awaited(&self) -> bool {
        self.inbox.strong_count() > 0
    }

    pub(super) fn send(self, answer: Result<R, Fault>) {
        if let Some(inbox) = self.inbox.upgrade() {
            inbox.lock().unwrap_or_else(PoisonError::into_inner).push((self.sequence, answer));
        }
    }
}
