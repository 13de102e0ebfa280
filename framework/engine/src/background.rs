//! Work that a worker must not wait for: asking the log about new tasks, and writing state to disk.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

type Chore = Box<dyn FnOnce() + Send>;

/// Where errands run.
#[derive(Clone)]
pub(crate) enum Background {
    /// Each on a thread of its own, which unparks the caller when it is done.
    Threads,
    /// When the simulator says so.
    Queue(Arc<Mutex<VecDeque<Chore>>>),
}

/// A result to come.
pub(crate) struct Errand<T>(Arc<Mutex<Progress<T>>>);

/// The lock is held while the work is done, so taking it is waiting.
struct Progress<T> {
    work: Option<Box<dyn FnOnce() -> T + Send>>,
    result: Option<thread::Result<T>>,
}

impl Background {
    pub(crate) fn start<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Errand<T> {
        let errand = Errand(Arc::new(Mutex::new(Progress { work: Some(Box::new(work)), result: None })));
        let (twin, caller) = (Errand(errand.0.clone()), thread::current());
        let chore = move || {
            twin.finish();
            drop(twin);
            caller.unpark();
        };
        match self {
            Self::Queue(queue) => {
                queue.lock().unwrap_or_else(PoisonError::into_inner).push_back(Box::new(chore))
            }
            Self::Threads => {
                if thread::Builder::new().name("errand".into()).spawn(chore).is_err() {
                    errand.finish();
                }
            }
        }
        errand
    }

    /// Runs the oldest errand in the queue, and says whether there was one.
    pub(crate) fn run_one(&self) -> bool {
        let Self::Queue(queue) = self else { return false };
        let chore = queue.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
        chore.map(|chore| chore()).is_some()
    }
}

impl<T> Errand<T> {
    /// Returns once the work is done, and does it if nobody has begun.
    pub(crate) fn finish(&self) {
        let mut progress = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(work) = progress.work.take() {
            progress.result = Some(panic::catch_unwind(AssertUnwindSafe(work)));
        }
    }

    /// The result, once, if it is ready. A panic of the work goes on in the caller.
    pub(crate) fn take(&self) -> Option<T> {
        self.0.try_lock().ok()?.take_result()
    }

    /// Waits for the result, unless it has been taken.
    pub(crate) fn wait(self) -> Option<T> {
        self.finish();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take_result()
    }
}

impl<T> Progress<T> {
    fn take_result(&mut self) -> Option<T> {
        Some(self.result.take()?.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}
