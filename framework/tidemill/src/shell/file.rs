//! Reads a YAML file of settings.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use clap::{Arg, ArgAction, Command};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};

use crate::Fault;

/// Its keys may stand inside this section as well as at the top.
const SECTION: &str = "kafka";
const CLIENT: &str = "client";

#[derive(Default)]
pub(super) struct SettingsFile {
    /// Values by the long name of their flag.
    pub(super) flags: BTreeMap<String, Vec<String>>,
    /// Client settings, as `key=value`.
    pub(super) client: Vec<String>,
}

impl SettingsFile {
    /// Reads the file, and checks each key and value against the flags of `command` and its subcommands.
    pub(super) fn read(path: &Path, command: &Command) -> Result<Self, Fault> {
        let place = || path.display().to_string();
        let yaml = fs::File::open(path).map_err(|error| Fault::fatal(error).at(place()))?;
        let commands = std::iter::once(command).chain(command.get_subcommands());
        let flags = commands.flat_map(Command::get_arguments).filter(|arg| super::settings::is_setting(arg));
        let flags =
            flags.filter_map(|arg| Some((arg.get_long().filter(|&long| long != "config")?, arg))).collect();

        let mut file = Self::default();
        serde_saphyr::with_deserializer_from_reader(yaml, |yaml| {
            Section { file: &mut file, flags: &flags }.deserialize(yaml)
        })
        // The lines around a mistake may hold secrets.
        .map_err(|error| Fault::fatal(error.without_snippet().to_string()).at(place()))?;
        Ok(file)
    }
}

struct Section<'a> {
    file: &'a mut SettingsFile,
    flags: &'a BTreeMap<&'a str, &'a Arg>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text or a list of texts")]
enum List {
    One(String),
    Many(Vec<String>),
}

impl<'de> DeserializeSeed<'de> for Section<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<(), D::Error> {
        yaml.deserialize_option(self)
    }
}

impl<'de> Visitor<'de> for Section<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("settings, as lines of key: value")
    }

    fn visit_none<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_some<D: Deserializer<'de>>(self, yaml: D) -> Result<(), D::Error> {
        yaml.deserialize_map(self)
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(written) = map.next_key::<String>()? {
            let key = written.to_lowercase().replace('_', "-");
            if key == SECTION {
                map.next_value_seed(Section { file: &mut *self.file, flags: self.flags })?;
            } else if key == CLIENT {
                let settings = map.next_value::<Option<BTreeMap<String, String>>>()?.unwrap_or_default();
                self.file.client.extend(settings.iter().map(|(key, value)| format!("{key}={value}")));
            } else {
                let flag = self.flags.get(&*key).ok_or_else(|| de::Error::custom(self.unknown(&written)))?;
                let values = match flag.get_action() {
                    ArgAction::SetTrue => vec![map.next_value::<bool>()?.to_string()],
                    ArgAction::Append => match map.next_value()? {
                        List::One(value) => vec![value],
                        List::Many(values) => values,
                    },
                    _ => vec![map.next_value()?],
                };
                values.iter().try_for_each(|value| check(flag, &key, value)).map_err(de::Error::custom)?;
                if self.file.flags.insert(key, values).is_some() {
                    return Err(de::Error::custom(format!("{written} is set twice")));
                }
            }
        }
        Ok(())
    }
}

impl Section<'_> {
    fn unknown(&self, key: &str) -> String {
        let known = self.flags.keys().copied().chain([SECTION, CLIENT]);
        match known.map(|name| (strsim::jaro(key, name), name)).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((likeness, name)) if likeness > 0.8 => {
                format!("unknown setting {key:?} (did you mean {name}?)")
            }
            _ => format!("unknown setting {key:?}"),
        }
    }
}

/// Tries a value on its flag, so that a mistake is blamed on the file and not on the command line.
fn check(flag: &Arg, key: &str, value: &str) -> Result<(), String> {
    let alone = Arg::new("value").long("value").value_parser(flag.get_value_parser().clone());
    let trial = Command::new("").no_binary_name(true).arg(alone.ignore_case(flag.is_ignore_case_set()));
    trial.try_get_matches_from([format!("--value={value}")]).map(drop).map_err(|error| {
        let choices: Vec<_> =
            flag.get_possible_values().iter().map(|choice| choice.get_name().to_owned()).collect();
        let why = std::error::Error::source(&error)
            .map_or(format!("choose from {}", choices.join(", ")), ToString::to_string);
        format!("{key} cannot be {value:?} ({why})")
    })
}
