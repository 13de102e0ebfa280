//! Says which column of a table, or member of a JSON object, holds what.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Index, IndexMut};

use tidemill::Fault;

use super::excerpt;

#[derive(clap::Args)]
pub(super) struct ColumnArgs {
    /// The column or JSON member with the sensor's id [default: id, name or sensor]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,

    /// The one with the time [default: time or timestamp]
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,

    /// The one with on or off [default: position or state]
    #[arg(long, value_name = "NAME")]
    position_column: Option<String>,

    /// The one with the date, where the time is only a time of day [default: date]
    #[arg(long, value_name = "NAME")]
    date_column: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Id,
    Time,
    Position,
    Date,
}

impl Column {
    pub(super) const ALL: [Self; 4] = [Self::Id, Self::Time, Self::Position, Self::Date];
    pub(super) const REQUIRED: [Self; 3] = [Self::Id, Self::Time, Self::Position];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Time => "time",
            Self::Position => "position",
            Self::Date => "date",
        }
    }

    fn usually_named(folded: &str) -> Option<Self> {
        match folded {
            "id" | "name" | "sensor" | "sensorid" | "sensorname" => Some(Self::Id),
            "time" | "timestamp" | "datetime" => Some(Self::Time),
            "position" | "state" => Some(Self::Position),
            "date" => Some(Self::Date),
            _ => None,
        }
    }

    pub(super) fn contested_by(self, first: &str, second: &str) -> Fault {
        let (cause, help) = if fold(first) == fold(second) {
            (format!("the name {} occurs twice", excerpt(first)), "rename one of the two".to_owned())
        } else {
            let cause = format!("both {} and {} could be the {self}", excerpt(first), excerpt(second));
            (cause, format!("choose one with --{self}-column NAME"))
        };
        Fault::bad_record(cause).with_help(help)
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A value for each column that has one.
#[derive(Clone, Copy)]
pub(super) struct ByColumn<T>([Option<T>; Column::ALL.len()]);

impl<T> Default for ByColumn<T> {
    fn default() -> Self {
        Self([const { None }; Column::ALL.len()])
    }
}

impl<T> Index<Column> for ByColumn<T> {
    type Output = Option<T>;

    fn index(&self, column: Column) -> &Option<T> {
        &self.0[column as usize]
    }
}

impl<T> IndexMut<Column> for ByColumn<T> {
    fn index_mut(&mut self, column: Column) -> &mut Option<T> {
        &mut self.0[column as usize]
    }
}

/// The names that the flags have chosen, and the usual ones for the other columns.
pub(super) struct Names {
    as_typed: ByColumn<String>,
    folded: ByColumn<String>,
}

impl Names {
    pub(super) fn new(args: ColumnArgs) -> Self {
        let as_typed = [args.id_column, args.time_column, args.position_column, args.date_column];
        let folded = as_typed.each_ref().map(|name| name.as_deref().map(|name| fold(name).into_owned()));
        Self { as_typed: ByColumn(as_typed), folded: ByColumn(folded) }
    }

    #[inline]
    pub(super) fn column(&self, name: &str) -> Option<Column> {
        let name = fold(name);
        let chosen = Column::ALL.into_iter().find(|&column| self.folded[column].as_deref() == Some(&name));
        chosen.or_else(|| Column::usually_named(&name).filter(|&column| self.folded[column].is_none()))
    }

    /// The fault of a `holder`, such as a header, that lacks this column.
    pub(super) fn missing(&self, column: Column, holder: &str) -> Fault {
        match &self.as_typed[column] {
            Some(name) => Fault::bad_record(format!("{holder} has no {}", excerpt(name)))
                .with_help(format!("check the name after --{column}-column")),
            None => Fault::bad_record(format!("{holder} has no {column}"))
                .with_help(format!("if it goes by another name, pass --{column}-column NAME")),
        }
    }
}

/// Makes `Sensor ID`, `sensor_id` and `sensorId` one name.
#[inline]
fn fold(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return name.into();
    }
    let counts = |letter: &char| !letter.is_whitespace() && !matches!(letter, '_' | '-');
    name.chars().filter(counts).flat_map(char::to_lowercase).collect()
}
