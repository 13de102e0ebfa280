//! The threads of one operator, which all of an instance's tasks share, and a watchdog for their timeouts.
//!
//! A thread cannot be stopped. One whose call times out is written off, and is taken back if the call ever returns.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use tidemill_api::Fault;

use super::Calls;
use super::request::{Call, Lane, Reply, Request};

/// How many threads there may be beyond the limit on calls, to stand in for those that hang.
const LEAST_SPARE_THREADS: usize = 64;

/// Longer than the system takes to give up on a connection. After this, only a restart is going to free a thread.
const HANG_LIMIT: Duration = Duration::from_secs(300);

const LONGEST_NAP: Duration = Duration::from_secs(1);

pub(super) struct Pool<R>(Arc<Shared<R>>);

struct Shared<R> {
    name: String,
    limits: Calls,
    max_threads: usize,
    hang_limit: Duration,
    state: Mutex<State<R>>,
    work: Condvar,
}

struct State<R> {
    queue: VecDeque<Request<R>>,
    /// By ticket, and so by deadline.
    running: BTreeMap<u64, (Instant, Option<Lane>, Reply<R>)>,
    tickets: u64,
    /// A task makes one call for a key at a time, but knows nothing of those that it made before a roll-back.
    busy_lanes: HashSet<Lane>,
    /// Those that are idle or within their timeout, and the others.
    threads: usize,
    written_off: usize,
    has_watchdog: bool,
    is_closed: bool,
}

impl<R: Send + 'static> Pool<R> {
    /// Threads are started as they are needed.
    pub(super) fn new(name: &str, limits: Calls) -> Self {
        let spare = limits.concurrency.max(LEAST_SPARE_THREADS);
        Self::within(name, limits, limits.concurrency.saturating_add(spare), HANG_LIMIT)
    }

    fn within(name: &str, limits: Calls, max_threads: usize, hang_limit: Duration) -> Self {
        let state = Mutex::new(State {
            queue: VecDeque::new(),
            running: BTreeMap::new(),
            tickets: 0,
            busy_lanes: HashSet::new(),
            threads: 0,
            written_off: 0,
            has_watchdog: false,
            is_closed: false,
        });
        Self(Arc::new(Shared {
            name: name.to_owned(),
            limits,
            max_threads,
            hang_limit,
            state,
            work: Condvar::new(),
        }))
    }

    pub(super) fn submit(&self, request: Request<R>) {
        let mut state = self.0.lock();
        if !state.has_watchdog {
            if let Err(error) = self.0.spawn("call-watchdog", Shared::watch) {
                return request.reply.send(Err(Fault::passing(error).at("cannot start a thread")));
            }
            state.has_watchdog = true;
        }
        state.queue.push_back(request);
        self.0.staff(&mut state);
        self.0.work.notify_one();
    }
}

impl<R> Drop for Pool<R> {
    fn drop(&mut self) {
        self.0.lock().is_closed = true;
        self.0.work.notify_all();
    }
}

impl<R> Shared<R> {
    fn lock(&self) -> MutexGuard<'_, State<R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: Send + 'static> Shared<R> {
    fn spawn(self: &Arc<Self>, name: &str, work: fn(Arc<Self>)) -> std::io::Result<()> {
        let shared = self.clone();
        thread::Builder::new().name(name.into()).spawn(move || work(shared)).map(drop)
    }

    /// If the system has no thread to give, the watchdog asks again.
    fn staff(self: &Arc<Self>, state: &mut State<R>) {
        while state.threads < self.limits.concurrency.min(state.running.len() + state.queue.len())
            && state.threads + state.written_off < self.max_threads
            && self.spawn("call", Self::serve).is_ok()
        {
            state.threads += 1;
        }
    }

    fn serve(self: Arc<Self>) {
        let mut state = self.lock();
        while !state.is_closed {
            let Some((ticket, call)) = state.begin_call() else {
                state = self.work.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            drop(state);
            let answer = call.make();
            state = self.lock();
            if !state.end_call(ticket, answer) {
                state.written_off -= 1;
                if state.threads == self.limits.concurrency {
                    return;
                }
                state.threads += 1;
            }
        }
    }

    /// Runs for as long as there are calls.
    fn watch(self: Arc<Self>) {
        let (timeout, mut last_staffed) = (self.limits.timeout, Instant::now());
        loop {
            let mut state = self.lock();
            while let Some((&ticket, _)) =
                state.running.first_key_value().filter(|(_, call)| call.0.elapsed() >= timeout)
            {
                state
                    .end_call(ticket, Err(Fault::passing(format!("it has not returned within {timeout:?}"))));
                (state.threads, state.written_off) = (state.threads - 1, state.written_off + 1);
                self.work.notify_one();
            }
            self.staff(&mut state);
            if state.threads > 0 {
                last_staffed = Instant::now();
            } else if last_staffed.elapsed() >= self.hang_limit {
                let problem =
                    format!("{} calls of {} hang, and no thread is left", state.written_off, self.name);
                let fault = || {
                    Fault::fatal(&*problem).with_help("give the client that they use a timeout of its own")
                };
                state.queue.drain(..).for_each(|request| request.reply.send(Err(fault())));
            }
            if state.is_closed || state.running.is_empty() && state.queue.is_empty() {
                state.has_watchdog = false;
                return;
            }
            let oldest = state.running.values().next().map_or(Duration::ZERO, |call| call.0.elapsed());
            drop(state);
            thread::sleep(timeout.saturating_sub(oldest).min(LONGEST_NAP));
        }
    }
}

impl<R> State<R> {
    fn begin_call(&mut self) -> Option<(u64, Call<R>)> {
        loop {
            let is_free =
                |request: &Request<R>| request.lane.is_none_or(|lane| !self.busy_lanes.contains(&lane));
            let Request { lane, call, reply } = self.queue.remove(self.queue.iter().position(is_free)?)?;
            if reply.is_awaited() {
                self.tickets += 1;
                self.busy_lanes.extend(lane);
                self.running.insert(self.tickets, (Instant::now(), lane, reply));
                return Some((self.tickets, call));
            }
        }
    }

    /// Says whether the call was still running.
    fn end_call(&mut self, ticket: u64, answer: Result<R, Fault>) -> bool {
        let Some((_, lane, reply)) = self.running.remove(&ticket) else { return false };
        lane.inspect(|lane| _ = self.busy_lanes.remove(lane));
        reply.send(answer);
        true
    }
}

#[cfg(test)]
mod tests {
    use std::sync::RwLock;

    use tidemill_api::FaultKind;

    use super::super::request::Inbox;
    use super::*;
    use crate::task::Volatile;

    #[test]
    fn hung_calls_take_a_bounded_number_of_threads_which_serve_again_once_they_return() {
        static GATE: RwLock<()> = RwLock::new(());
        let limits = Calls::at_most(2).timeout(Duration::from_millis(100));
        let (pool, inbox) =
            (Pool::within("ask", limits, 3, Duration::from_millis(500)), Arc::<Inbox<()>>::default());
        let call = |sequence| {
            let reply =
                Reply { sequence, inbox: Arc::downgrade(&inbox), _promise: Volatile::default().promise() };
            let call = Call(Box::new(|| GATE.read().map(drop).map_err(|_| "it is poisoned".into())));
            pool.submit(Request { lane: None, call, reply });
            loop {
                match inbox.lock().unwrap().pop() {
                    Some((_, answer)) => return answer.map_err(|fault| fault.kind()),
                    None => thread::yield_now(),
                }
            }
        };
        let closed = GATE.write().unwrap();
        let kinds = [FaultKind::Passing, FaultKind::Passing, FaultKind::Passing, FaultKind::Fatal];
        assert_eq!([0, 1, 2, 3].map(call), kinds.map(Err));
        drop(closed);
        assert!((4..100).any(|sequence| call(sequence).is_ok()));
    }
}
