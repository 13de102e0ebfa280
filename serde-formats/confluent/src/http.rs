//! Requests to a registry, and which of their failures pass.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tidemill_api::Fault;
use ureq::Agent;
use ureq::http::{HeaderValue, Request, Uri, header};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, TlsProvider};

use crate::{Auth, RegistrySettings};

/// A request is made inside a transaction, which must not time out over it.
const TIMEOUT: Duration = Duration::from_secs(4);
const MAX_ANSWER_BYTES: u64 = 16 << 20;
const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";

pub(crate) struct Http {
    agent: Agent,
    servers: Vec<Server>,
    /// The server that answered last.
    current: AtomicUsize,
}

struct Server {
    /// Without any login, so that it can be shown.
    base: String,
    authorization: Option<HeaderValue>,
}

/// The body of a registry's refusal.
#[derive(Deserialize)]
struct Refusal {
    error_code: u32,
    message: String,
}

impl Http {
    pub(crate) fn new(settings: &RegistrySettings) -> Result<Self, Fault> {
        let servers = settings
            .url
            .split(',')
            .map(|url| Server::new(url.trim(), settings.auth.as_ref()))
            .collect::<Result<_, _>>()?;
        // A redirect could take the login elsewhere.
        let config = Agent::config_builder()
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIMEOUT));
        Ok(Self {
            agent: config.tls_config(tls(settings)?).build().new_agent(),
            servers,
            current: AtomicUsize::new(0),
        })
    }

    /// Gets `path`, or posts `body` to it. Returns nothing if the registry has no such subject, version or schema.
    pub(crate) fn ask<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Option<&str>,
    ) -> Result<Option<T>, Fault> {
        let first = self.current.load(Ordering::Relaxed);
        let mut index = first;
        loop {
            let server = &self.servers[index];
            let answer = self
                .ask_one(server, path, body)
                .map_err(|fault| fault.at(format!("the schema registry at {}", server.base)));
            let is_away =
                answer.as_ref().is_err_and(|fault| fault.kind() == tidemill_api::FaultKind::Passing);
            let next = (index + 1) % self.servers.len();
            if !is_away || next == first {
                self.current.store(index, Ordering::Relaxed);
                return answer;
            }
            index = next;
        }
    }

    fn ask_one<T: DeserializeOwned>(
        &self,
        server: &Server,
        path: &str,
        body: Option<&str>,
    ) -> Result<Option<T>, Fault> {
        let mut request =
            Request::builder().uri(format!("{}/{path}", server.base)).header(header::ACCEPT, MEDIA_TYPE);
        if let Some(authorization) = &server.authorization {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        let sent = match body {
            Some(body) => request
                .method("POST")
                .header(header::CONTENT_TYPE, MEDIA_TYPE)
                .body(body)
                .map(|post| self.agent.run(post)),
            None => request.body(()).map(|get| self.agent.run(get)),
        };
        let mut response = sent.map_err(Fault::fatal)?.map_err(transport_fault)?;
        let bytes = response
            .body_mut()
            .with_config()
            .limit(MAX_ANSWER_BYTES)
            .read_to_vec()
            .map_err(transport_fault)?;

        let (status, refusal) = (response.status(), serde_json::from_slice::<Refusal>(&bytes).ok());
        let said = || {
            refusal
                .as_ref()
                .map_or(status.to_string(), |refusal| format!("{status}: {:.500}", refusal.message))
        };
        let no_registry =
            |cause| Fault::fatal(cause).with_help("check that the URL is that of a schema registry");
        match status.as_u16() {
            200 => serde_json::from_slice(&bytes)
                .map(Some)
                .map_err(|error| no_registry(format!("unexpected answer: {error}"))),
            // Any web server says 404, and believing it would make a dead letter of every record.
            404 if refusal.as_ref().is_some_and(|refusal| refusal.error_code / 100 == 404) => Ok(None),
            401 | 403 => {
                Err(Fault::fatal(said()).with_help("check the login to the registry, and its rights"))
            }
            408 | 429 | 500..=599 => Err(Fault::passing(said())),
            409 | 422 => {
                Err(Fault::fatal(said()).with_help("check the subject's compatibility level and mode"))
            }
            _ => Err(no_registry(said())),
        }
    }
}

fn transport_fault(error: ureq::Error) -> Fault {
    match &error {
        // A handshake that is merely cut short passes, like any lost connection.
        ureq::Error::NativeTls(cause) if cause.to_string().contains("certificate") => Fault::fatal(error)
            .with_help("check the registry's certificate authority, and the client's certificate"),
        ureq::Error::BodyExceedsLimit(_)
        | ureq::Error::Tls(_)
        | ureq::Error::Pem(_)
        | ureq::Error::Der(_) => Fault::fatal(error),
        _ => Fault::passing(error),
    }
}

impl Server {
    fn new(url: &str, auth: Option<&Auth>) -> Result<Self, Fault> {
        // The URL is not shown: it may hold a password.
        let invalid = || {
            Fault::fatal("the schema registry's URL is invalid")
                .with_help("write it as http://host:8081 or https://host")
        };
        let uri: Uri = url.parse().map_err(|_| invalid())?;
        let scheme =
            uri.scheme_str().filter(|scheme| ["http", "https"].contains(scheme)).ok_or_else(invalid)?;
        let authority = uri
            .authority()
            .filter(|_| !uri.path().contains('@') && uri.query().is_none())
            .ok_or_else(invalid)?
            .as_str();
        let (login, host) =
            authority.rsplit_once('@').map_or((None, authority), |(login, host)| (Some(login), host));

        let basic = |login: &[u8]| format!("Basic {}", BASE64_STANDARD.encode(login));
        let authorization = match (login, auth) {
            (Some(login), _) => Some(basic(&percent_decode_str(login).collect::<Vec<_>>())),
            (None, Some(Auth::Basic { user, password })) => {
                Some(basic(format!("{user}:{password}").as_bytes()))
            }
            (None, Some(Auth::Bearer(token))) => Some(format!("Bearer {}", token.trim())),
            (None, None) => None,
        };
        let mut authorization = (authorization.map(HeaderValue::try_from).transpose()).map_err(|_| {
            Fault::fatal("the schema registry's token holds a character that a header cannot")
        })?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self { base: format!("{scheme}://{host}{}", uri.path().trim_end_matches('/')), authorization })
    }
}

fn tls(settings: &RegistrySettings) -> Result<TlsConfig, Fault> {
    let roots = match &settings.ca_file {
        Some(path) => RootCerts::new_with_certs(&read_pem(path)?.0),
        None => RootCerts::PlatformVerifier,
    };
    let identity = settings.identity_file.as_deref().map(|path| match read_pem(path)? {
        (chain, Some(key)) => Ok(ClientCert::new_with_certs(&chain, key)),
        (_, None) => Err(Fault::fatal(format!("{} holds no unencrypted private key", path.display()))),
    });
    Ok(TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(roots)
        .client_cert(identity.transpose()?)
        .build())
}

fn read_pem(path: &Path) -> Result<(Vec<Certificate<'static>>, Option<PrivateKey<'static>>), Fault> {
    let place = || path.display().to_string();
    let (mut certificates, mut key) = (Vec::new(), None);
    for item in ureq::tls::parse_pem(&fs::read(path).map_err(|error| Fault::fatal(error).at(place()))?) {
        match item.map_err(|_| Fault::fatal("it is no valid PEM").at(place()))? {
            PemItem::Certificate(certificate) => certificates.push(certificate),
            PemItem::PrivateKey(private) => key = Some(private),
            _ => {}
        }
    }
    if certificates.is_empty() {
        Err(Fault::fatal("it holds no certificate in PEM").at(place()))
    } else {
        Ok((certificates, key))
    }
}
