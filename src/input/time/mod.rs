//! Reads times as files spell them. Where a spelling has two meanings, the fault names the flag that chooses.

mod number;
mod spelling;

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use tidemill::Fault;

use self::number::{Number, Unit};
use self::spelling::{DateOrder, Spellings};
use super::excerpt;

#[derive(clap::Args)]
pub(super) struct TimeArgs {
    /// The zone of times that have none: UTC, a name such as Europe/Berlin, or an offset such as -05:00
    #[arg(long, value_name = "ZONE", value_parser = parse_zone, allow_hyphen_values = true)]
    time_zone: Option<TimeZone>,

    /// How times are written: day-first, month-first, unix, unix-ms, unix-us, unix-ns, excel, or a pattern such
    /// as '%d.%m.%y %H:%M'
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<TimeFormat>,
}

fn parse_zone(text: &str) -> Result<TimeZone, &'static str> {
    let fixed = spelling::offset(text).map(TimeZone::fixed);
    fixed.or_else(|| TimeZone::get(text).ok()).ok_or(
        "expected UTC, an offset such as +01:00, or a name in the system's tzdata such as Europe/Berlin",
    )
}

#[derive(Clone)]
enum TimeFormat {
    Order(DateOrder),
    Unix(Unit),
    Excel,
    Pattern(String),
}

impl FromStr for TimeFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "day-first" => Self::Order(DateOrder::DayFirst),
            "month-first" => Self::Order(DateOrder::MonthFirst),
            "unix" => Self::Unix(Unit::SECONDS),
            "unix-ms" => Self::Unix(Unit::MILLISECONDS),
            "unix-us" => Self::Unix(Unit::MICROSECONDS),
            "unix-ns" => Self::Unix(Unit::NANOSECONDS),
            "excel" => Self::Excel,
            _ if text.contains('%') => {
                // A pattern that cannot read what it writes would fail on every line.
                let sample = strtime::format(text, &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC));
                sample.and_then(|sample| by_pattern(text, &sample)).map_err(|error| error.to_string())?;
                Self::Pattern(text.to_owned())
            }
            _ => {
                return Err("expected day-first, month-first, unix, unix-ms, unix-us, unix-ns, excel, \
                            or a strftime pattern such as '%d.%m.%y %H:%M'"
                    .to_owned());
            }
        })
    }
}

/// What the text of a time says.
enum Written {
    Instant(Timestamp),
    /// What a clock showed, and in which zone if the text names it.
    Clock(DateTime, Option<TimeZone>),
}

impl Written {
    fn new(clock: DateTime, offset: Option<Offset>) -> Self {
        Self::Clock(clock, offset.map(TimeZone::fixed))
    }
}

pub(super) struct Times {
    zone: Option<TimeZone>,
    format: Option<TimeFormat>,
    spellings: Spellings,
}

impl Times {
    pub(super) fn new(TimeArgs { time_zone, time_format }: TimeArgs) -> Self {
        let order = if let Some(TimeFormat::Order(order)) = time_format { Some(order) } else { None };
        Self { zone: time_zone, format: time_format, spellings: Spellings::new(order) }
    }

    #[inline]
    pub(super) fn read(&mut self, text: &str) -> Result<Timestamp, Fault> {
        self.parse(text).and_then(|written| self.place(written)).map_err(|fault| blame(fault, text))
    }

    /// The `json` wire format defines a number as seconds, so here a small one needs no flag.
    pub(super) fn read_json_number(&mut self, text: &str) -> Result<Timestamp, Fault> {
        match (&self.format, Number::from_json(text)) {
            (None | Some(TimeFormat::Order(_)), Some(number)) => number.as_likely_seconds(0),
            (Some(TimeFormat::Unix(unit)), Some(number)) => number.since_1970(*unit),
            _ => return self.read(text),
        }
        .map_err(|fault| blame(fault, text))
    }

    pub(super) fn has_pattern(&self) -> bool {
        matches!(self.format, Some(TimeFormat::Pattern(_)))
    }

    #[inline]
    fn parse(&mut self, text: &str) -> Result<Written, Fault> {
        let number = || Number::from_text(text).unwrap_or_else(|| Err(misfit("it is no number")));
        match &self.format {
            Some(TimeFormat::Unix(unit)) => number()?.since_1970(*unit).map(Written::Instant),
            Some(TimeFormat::Excel) => Ok(Written::new(number()?.as_excel_days()?, None)),
            Some(TimeFormat::Pattern(pattern)) => by_pattern(pattern, text).map_err(misfit),
            None | Some(TimeFormat::Order(_)) => match Number::from_text(text) {
                Some(number) => number?.as_likely_seconds(number::SECONDS_TO_1973).map(Written::Instant),
                None => iso_8601(text).unwrap_or_else(|| self.spellings.read(text)),
            },
        }
    }

    #[inline]
    fn place(&self, written: Written) -> Result<Timestamp, Fault> {
        let (clock, own_zone) = match written {
            Written::Instant(time) => return Ok(time),
            Written::Clock(clock, zone) => (clock, zone),
        };
        let zone = own_zone.as_ref().or(self.zone.as_ref()).ok_or_else(|| {
            Fault::bad_record("it has no zone").with_help(
                "pass --time-zone with UTC, a name such as Europe/Berlin, or an offset such as +01:00",
            )
        })?;
        let cause = match zone.to_ambiguous_timestamp(clock).offset() {
            AmbiguousOffset::Unambiguous { offset } => {
                return offset.to_timestamp(clock).map_err(|_| out_of_range());
            }
            AmbiguousOffset::Gap { before, after } => {
                format!("the zone's clocks skipped it, going from {before} to {after}")
            }
            AmbiguousOffset::Fold { before, after } => {
                format!("the zone's clocks showed it twice, at {before} and at {after}")
            }
        };
        Err(Fault::bad_record(cause).with_help(
            "add the offset to such times; or, if the clock ignores daylight saving, pass its offset as --time-zone",
        ))
    }
}

#[inline]
fn iso_8601(text: &str) -> Option<Result<Written, Fault>> {
    // A failed parse allocates its error, which a file in another spelling would pay on each line.
    let [b'+' | b'-' | b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', ..] = text.as_bytes() else {
        return None;
    };
    let pieces = Pieces::parse(text).ok()?;
    let clock = pieces.date().to_datetime(pieces.time()?);
    Some(match pieces.to_numeric_offset() {
        Some(offset) => offset.to_timestamp(clock).map(Written::Instant).map_err(|_| out_of_range()),
        None => pieces.to_time_zone().map(|zone| Written::Clock(clock, zone)).map_err(Fault::bad_record),
    })
}

fn by_pattern(pattern: &str, text: &str) -> Result<Written, jiff::Error> {
    let fields = BrokenDownTime::parse(pattern, text)?;
    Ok(match (fields.timestamp(), fields.offset(), fields.iana_time_zone()) {
        (Some(_), ..) => Written::Instant(fields.to_timestamp()?),
        (None, None, Some(name)) => Written::Clock(fields.to_datetime()?, Some(TimeZone::get(name)?)),
        (None, offset, _) => Written::new(fields.to_datetime()?, offset),
    })
}

fn blame(fault: Fault, text: &str) -> Fault {
    fault.at(format!("cannot read the time {}", excerpt(text)))
}

fn misfit(cause: impl ToString) -> Fault {
    Fault::bad_record(cause.to_string()).with_help("check that --time-format fits the file")
}

fn out_of_range() -> Fault {
    Fault::bad_record("it lies outside the years -9999 to 9999")
}
