use std::path::PathBuf;

use tidemill_api::Role;

/// How to reach a registry, and how to write with it. It has no `Debug`, because it holds secrets.
#[derive(Clone)]
#[non_exhaustive]
pub struct RegistrySettings {
    /// The registry's address, or several with commas between, which are tried in order.
    /// One of the form `https://user:password@host` has its own login.
    pub url: String,
    /// The login.
    pub auth: Option<Auth>,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// A PEM file of the client's certificate chain and PKCS #8 key, for mutual TLS.
    pub identity_file: Option<PathBuf>,
    /// Under which subject a topic's schema is kept.
    pub subjects: SubjectStrategy,
    /// Whether writing registers the schema. If not, it must be registered already. On by default.
    pub auto_register: bool,
    /// Whether to write the schema's GUID in a record header, and not its id in front. Both are always read.
    pub id_in_header: bool,
}

impl RegistrySettings {
    /// The defaults of Confluent's own clients.
    pub fn new(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            auth: None,
            ca_file: None,
            identity_file: None,
            subjects: SubjectStrategy::Topic,
            auto_register: true,
            id_in_header: false,
        }
    }
}

/// A login to a registry.
#[derive(Clone)]
pub enum Auth {
    /// HTTP basic authentication.
    Basic {
        /// The user, or an API key.
        user: String,
        /// The password, or the key's secret.
        password: String,
    },
    /// A bearer token.
    Bearer(String),
}

/// Under which subject a topic's schema is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubjectStrategy {
    /// `<topic>-key` or `<topic>-value`.
    Topic,
    /// The full name of the record.
    Record,
    /// `<topic>-<record>`.
    TopicRecord,
}

impl SubjectStrategy {
    pub(crate) fn subject(self, topic: &str, role: Role, record: &str) -> String {
        match self {
            Self::Topic => format!("{topic}-{role}"),
            Self::Record => record.to_owned(),
            Self::TopicRecord => format!("{topic}-{record}"),
        }
    }
}
