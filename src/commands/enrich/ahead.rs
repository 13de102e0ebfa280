use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::{io, panic};

/// An iterator that runs on a thread of its own, at most two items ahead.
///
/// Dropping it does not wait for that thread, which may be reading a pipe that never closes.
pub(super) struct Ahead<T> {
    items: Receiver<T>,
    thread: Option<JoinHandle<()>>,
}

impl<T: Send + 'static> Ahead<T> {
    /// The iterator is made on the new thread, so it need not be `Send`.
    pub(super) fn spawn<I: Iterator<Item = T>>(
        name: &str,
        make: impl FnOnce() -> I + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(1);
        let send_all = move || drop(make().try_for_each(|item| sender.send(item)));
        Ok(Self {
            items: receiver,
            thread: Some(thread::Builder::new().name(name.to_owned()).spawn(send_all)?),
        })
    }
}

impl<T> Iterator for Ahead<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.items.recv().ok().or_else(|| {
            // A panic must not pass for the end of the input.
            self.thread.take()?.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            None
        })
    }
}
