//! Lays the environment and a YAML file under a program's flags, so that each setting is declared once.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, Command, value_parser};
use tracing::level_filters::LevelFilter;

use super::cluster::{APPLICATION_ID, INHERITED_CLIENT};
use super::file::SettingsFile;
use crate::BoxError;

const CONFIG: &str = "config";
pub(super) const LOG_LEVEL: &str = "log_level";

/// Returns `command` with an environment variable for each flag, and the file's values as its defaults.
pub(super) fn layer(
    command: Command,
    args: impl IntoIterator<Item = OsString>,
    environment: impl IntoIterator<Item = (OsString, OsString)>,
) -> Result<Command, BoxError> {
    let program = command.get_name().to_owned();
    let variable = |name: &str| format!("{program}_{name}").to_uppercase().replace('-', "_");
    let config = Arg::new(CONFIG).long("config").value_name("FILE").value_parser(value_parser!(PathBuf));
    let level =
        Arg::new(LOG_LEVEL).long("log-level").value_name("LEVEL").value_parser(value_parser!(LevelFilter));
    let command = command
        .next_help_heading("General")
        .arg(config.global(true).help("A YAML file of settings, named like the flags"))
        .arg(level.global(true).default_value("info").help("error, warn, info or debug"));
    let command = each_arg(command, &|arg| match arg.get_long().filter(|_| is_setting(&arg)).map(variable) {
        Some(name) => arg.env(name).hide_env(true),
        None => arg,
    });

    // Mistakes on the command line are left for the second parse, which knows the file's values.
    let first_look = command.clone().ignore_errors(true).try_get_matches_from(args).ok();
    let path = first_look.as_ref().and_then(|matches| matches.get_one::<PathBuf>(CONFIG));
    let mut file = path.map(|path| SettingsFile::read(path, &command)).transpose()?.unwrap_or_default();

    let client_prefix = variable("client_");
    file.client.extend(environment.into_iter().filter_map(|(name, value)| {
        let key = name.to_str()?.strip_prefix(&client_prefix)?.to_lowercase().replace('_', ".");
        Some(format!("{key}={}", value.to_string_lossy()))
    }));
    Ok(each_arg(command, &|arg| match arg
        .get_long()
        .filter(|_| is_setting(&arg))
        .and_then(|long| file.flags.get(long))
    {
        // They may be secrets, which `--help` must not show.
        Some(values) => {
            let takes_values = arg.get_action().takes_values();
            arg.default_values(values).required(false).hide_default_value(takes_values)
        }
        None if arg.get_id() == INHERITED_CLIENT => arg.default_values(&file.client),
        None if arg.get_id() == APPLICATION_ID => arg.default_value(&program),
        None => arg,
    }))
}

/// Whether the environment and the file may give it.
pub(super) fn is_setting(arg: &Arg) -> bool {
    !arg.is_hide_set() && !arg.get_id().as_str().starts_with("flag_only_")
}

fn each_arg(command: Command, change: &dyn Fn(Arg) -> Arg) -> Command {
    command.mut_args(change).mut_subcommands(|subcommand| each_arg(subcommand, change))
}
