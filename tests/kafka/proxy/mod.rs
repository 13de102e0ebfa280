//! A proxy in front of each broker, through which a test takes a request out of a client's connection.
//!
//! It puts its own ports in place of those that the brokers advertise, so it needs no cluster of its own.

mod frame;

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

pub(crate) use self::frame::Api;
use self::frame::Frame;
use crate::running::{HANG, Running};

pub(crate) struct Proxy {
    pub(crate) addresses: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// Each broker's port, and the one that stands in for it.
    routes: Vec<(u16, u16)>,
    trap: Mutex<Option<(Filter, Sender<Caught>)>>,
    commits: AtomicU64,
    silent: AtomicBool,
    closed: AtomicBool,
}

type Filter = Box<dyn Fn(&Frame) -> bool + Send>;

impl Proxy {
    pub(crate) fn to(brokers: &str) -> Self {
        let ports = brokers.split(',').map(|at| at.strip_prefix("127.0.0.1:").unwrap().parse().unwrap());
        let doors: Vec<_> = ports.map(|port| (port, TcpListener::bind("127.0.0.1:0").unwrap())).collect();
        let routes = doors.iter().map(|(port, door)| (*port, door.local_addr().unwrap().port())).collect();
        let shared = Arc::new(Shared { routes, ..Shared::default() });
        for (port, door) in doors {
            let shared = shared.clone();
            thread::spawn(move || {
                for client in door.incoming().take_while(|_| !shared.closed.load(Ordering::SeqCst)) {
                    let shared = shared.clone();
                    thread::spawn(move || shared.relay(client?, port));
                }
            });
        }
        let addresses: Vec<_> = shared.routes.iter().map(|(_, port)| format!("127.0.0.1:{port}")).collect();
        Self { addresses: addresses.join(","), shared }
    }

    /// The flags that send a job through here.
    pub(crate) fn flags(&self) -> [&str; 2] {
        ["--brokers", &self.addresses]
    }

    /// Catches the next such request.
    pub(crate) fn trap(&self, api: Api) -> Trap {
        self.set(Box::new(move |request| request.is(api)))
    }

    /// Catches the next such request that has the transactional id of an earlier one.
    pub(crate) fn trap_after(&self, earlier: &Caught, api: Api) -> Trap {
        let id = earlier.request.transactional_id().to_vec();
        self.set(Box::new(move |request| request.is(api) && request.transactional_id() == id))
    }

    /// How many requests to commit have come.
    pub(crate) fn commits(&self) -> u64 {
        self.shared.commits.load(Ordering::SeqCst)
    }

    /// From now on connections stay open, and no request is passed on.
    pub(crate) fn fall_silent(&self) {
        self.shared.silent.store(true, Ordering::SeqCst);
    }

    fn set(&self, filter: Filter) -> Trap {
        let (sender, receiver) = mpsc::channel();
        *self.shared.trap.lock().unwrap() = Some((filter, sender));
        Trap(receiver)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        // A connection wakes each thread that waits for one.
        self.shared.routes.iter().for_each(|&(_, port)| drop(connect(port)));
    }
}

impl Shared {
    fn relay(&self, client: TcpStream, port: u16) -> io::Result<()> {
        let broker = connect(port)?;
        client.set_nodelay(true)?;
        let (client, broker) = (&client, &broker);
        thread::scope(|scope| {
            scope.spawn(|| {
                while let Ok(mut response) = Frame::read(broker) {
                    response.redirect(&self.routes);
                    drop(response.write(client));
                }
                client.shutdown(Shutdown::Both)
            });
            while let Ok(request) = Frame::read(client) {
                if let Some(request) = self.inspect(request, client, port) {
                    drop(request.write(broker));
                }
            }
            broker.shutdown(Shutdown::Both)
        })
    }

    /// Gives the request back if it is to be passed on.
    fn inspect(&self, request: Frame, client: &TcpStream, port: u16) -> Option<Frame> {
        self.commits.fetch_add(request.is(Api::EndTxn).into(), Ordering::SeqCst);
        let Some((_, catcher)) = self.trap.lock().unwrap().take_if(|(filter, _)| filter(&request)) else {
            return (!self.silent.load(Ordering::SeqCst)).then_some(request);
        };
        let caught = Caught { request, client: client.try_clone().unwrap(), port };
        catcher.send(caught).err().map(|unwanted| unwanted.0.request)
    }
}

pub(crate) struct Trap(Receiver<Caught>);

impl Trap {
    #[track_caller]
    pub(crate) fn sprung_by(self, job: &Running) -> Caught {
        self.sprung_within(HANG, job).unwrap_or_else(|| panic!("no such request came:\n{}", job.stderr()))
    }

    #[track_caller]
    pub(crate) fn sprung_within(self, time: Duration, job: &Running) -> Option<Caught> {
        let mut caught = None;
        job.runs_until(time, |_| {
            caught = self.0.try_recv().ok();
            caught.is_some()
        });
        caught
    }
}

/// A request that has not reached its broker, and whose client gets no answer.
pub(crate) struct Caught {
    request: Frame,
    client: TcpStream,
    port: u16,
}

impl Caught {
    /// Closes the client's connection, and says whether it was still open.
    pub(crate) fn cut(&self) -> bool {
        self.client.shutdown(Shutdown::Both).is_ok()
    }

    /// Hands an `EndTxn` to its broker. Returns the error code of the answer, or nothing if none came.
    pub(crate) fn deliver(&self) -> Option<i16> {
        self.ask_broker().map(|response| response.error_code())
    }

    /// Hands the request to its broker, and the answer to the client.
    pub(crate) fn pass_on(&self) {
        self.ask_broker().unwrap().write(&self.client).unwrap();
    }

    fn ask_broker(&self) -> Option<Frame> {
        let broker = connect(self.port).ok()?;
        broker.set_read_timeout(Some(HANG)).unwrap();
        self.request.write(&broker).ok()?;
        Frame::read(&broker).ok()
    }
}

fn connect(port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
