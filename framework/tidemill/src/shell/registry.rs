use std::path::PathBuf;

use crate::Fault;
use crate::codecs::confluent::{Auth, Registry, RegistrySettings, SubjectStrategy};

/// The flags of a command that may use a Confluent Schema Registry.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Schema registry")]
pub struct RegistryArgs {
    /// The registry of the Confluent formats; several are tried in order
    #[arg(long, value_name = "URL,...")]
    schema_registry: Option<String>,

    /// The user for basic authentication
    #[arg(long, value_name = "USER")]
    registry_user: Option<String>,

    /// That user's password; better given in the environment or the file
    #[arg(long, value_name = "PASSWORD")]
    registry_password: Option<String>,

    /// A bearer token; better given in the environment or the file
    #[arg(long, value_name = "TOKEN")]
    registry_token: Option<String>,

    /// The authorities to trust in place of the system's, in PEM
    #[arg(long, value_name = "FILE")]
    registry_ca: Option<PathBuf>,

    /// The client's certificate chain and PKCS #8 key for mutual TLS, in PEM
    #[arg(long, value_name = "FILE")]
    registry_identity: Option<PathBuf>,

    /// What a schema's subject is named after
    #[arg(long, value_name = "NAME", value_enum, ignore_case = true, default_value = "topic")]
    subject_strategy: Strategy,

    /// Write only with schemas that are registered already
    #[arg(long)]
    no_auto_register: bool,

    /// Write the schema's GUID in a header, and not its id in front of the value
    #[arg(long)]
    schema_id_in_header: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Strategy {
    Topic,
    Record,
    TopicRecord,
}

impl RegistryArgs {
    /// The registry, if one is given.
    pub fn connect(&self) -> Result<Option<Registry>, Fault> {
        let Some(url) = &self.schema_registry else { return Ok(None) };
        let mut settings = RegistrySettings::new(url);
        settings.auth =
            match (self.registry_user.clone(), self.registry_password.clone(), self.registry_token.clone()) {
                (None, None, None) => None,
                (Some(user), Some(password), None) => Some(Auth::Basic { user, password }),
                (None, None, Some(token)) => Some(Auth::Bearer(token)),
                _ => {
                    return Err(Fault::fatal(
                        "the registry's login takes either a user and a password, or a token",
                    ));
                }
            };
        settings.ca_file.clone_from(&self.registry_ca);
        settings.identity_file.clone_from(&self.registry_identity);
        settings.subjects = match self.subject_strategy {
            Strategy::Topic => SubjectStrategy::Topic,
            Strategy::Record => SubjectStrategy::Record,
            Strategy::TopicRecord => SubjectStrategy::TopicRecord,
        };
        settings.auto_register = !self.no_auto_register;
        settings.id_in_header = self.schema_id_in_header;
        Registry::new(settings).map(Some)
    }
}
