//! A schema registry in memory, served over real HTTP on loopback, for tests.

mod schemas;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use serde_json::json;
use tidemill_api::BoxError;
use tiny_http::{Header, Method, Request, Response, Server, SslConfig};

use self::schemas::Schemas;
use crate::{Registry, RegistrySettings};

/// It keeps schemas and subjects as the real one does, but checks no compatibility. Dropping it stops it.
pub struct MockRegistry {
    url: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct State {
    schemas: Schemas,
    failure: Option<u16>,
    authorization: Option<String>,
    requests: usize,
}

impl MockRegistry {
    /// Starts an empty registry on a free port.
    pub fn start() -> Result<Self, BoxError> {
        Ok(Self::serve("http", Server::http("127.0.0.1:0")?))
    }

    /// The same over TLS, with a certificate for 127.0.0.1 and its key, both in PEM.
    pub fn start_tls(certificate: Vec<u8>, private_key: Vec<u8>) -> Result<Self, BoxError> {
        Ok(Self::serve("https", Server::https("127.0.0.1:0", SslConfig { certificate, private_key })?))
    }

    fn serve(scheme: &str, server: Server) -> Self {
        let (url, server, state) =
            (format!("{scheme}://{}", server.server_addr()), Arc::new(server), Arc::default());
        let (requests, shared) = (server.clone(), Arc::clone(&state));
        let thread =
            thread::spawn(move || requests.incoming_requests().for_each(|request| respond(request, &shared)));
        Self { url, server, state, thread: Some(thread) }
    }

    /// Its address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A connection to it with the default settings.
    pub fn connect(&self) -> Result<Registry, BoxError> {
        Ok(Registry::new(RegistrySettings::new(&self.url))?)
    }

    /// Adds schemas from a JSON array of `{id, guid, subjects, schemaType, schema, references}`.
    pub fn load(&self, json: &str) -> Result<(), BoxError> {
        lock(&self.state).schemas.load(json)
    }

    /// Its subjects, in order.
    pub fn subjects(&self) -> Vec<String> {
        lock(&self.state).schemas.subjects()
    }

    /// Answers every request with this HTTP status from now on, or with `None` works again.
    pub fn fail_with(&self, status: Option<u16>) {
        lock(&self.state).failure = status;
    }

    /// Refuses requests that do not have this `Authorization` header.
    pub fn require(&self, authorization: &str) {
        lock(&self.state).authorization = Some(authorization.to_owned());
    }

    /// How many requests it has had.
    pub fn requests(&self) -> usize {
        lock(&self.state).requests
    }
}

impl Drop for MockRegistry {
    fn drop(&mut self) {
        self.server.unblock();
        drop(self.thread.take().map(JoinHandle::join));
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn respond(mut request: Request, state: &Mutex<State>) {
    let is_post = *request.method() == Method::Post;
    let body = std::io::read_to_string(request.as_reader()).ok().filter(|_| is_post);
    let authorization = request.headers().iter().find(|header| header.field.equiv("Authorization"));
    let mut state = lock(state);
    state.requests += 1;
    let answer = match (state.failure, &state.authorization) {
        (Some(status), _) => Err((status.into(), "Failing as told")),
        (_, Some(required)) if authorization.is_none_or(|given| given.value != required.as_str()) => {
            Err((401, "Unauthorized"))
        }
        _ => state.schemas.answer(request.url(), body.as_deref()),
    };
    drop(state);
    // The registry's own error codes are the HTTP status with two more digits.
    let (status, json) = match answer {
        Ok(json) => (200, json),
        Err((code, message)) => {
            (if code < 1000 { code } else { code / 100 }, json!({"error_code": code, "message": message}))
        }
    };
    let mut response = Response::from_data(json.to_string()).with_status_code(status);
    Header::from_bytes("Content-Type", "application/vnd.schemaregistry.v1+json")
        .into_iter()
        .for_each(|header| response.add_header(header));
    drop(request.respond(response));
}
