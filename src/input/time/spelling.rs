//! The common ways to write a date and a time of day, other than ISO 8601.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use tidemill::Fault;

use super::Written;

const CLEAR_DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d/%b/%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%b %d %Y",
    "%a, %d %b %Y",
];
const DAY_FIRST: &[&str] =
    &["%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y", "%d-%b-%y"];
const MONTH_FIRST: &[&str] = &["%m/%d/%Y", "%m-%d-%Y", "%m.%d.%Y", "%m/%d/%y", "%m-%d-%y", "%m.%d.%y"];
/// The first patterns of both orders have the century. Without it, the year too could come first.
const WITH_CENTURY: usize = 3;

const TIMES_OF_DAY: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl DateOrder {
    fn patterns(self) -> &'static [&'static str] {
        match self {
            Self::DayFirst => DAY_FIRST,
            Self::MonthFirst => MONTH_FIRST,
        }
    }
}

/// What is known about dates such as 01/02/2024.
#[derive(Clone, Copy)]
enum Order {
    Open,
    /// The file's first such date, as 22/01/1984, could be read in one way only.
    Shown,
    Given,
    /// The first could be read in both. Taking only the later ones that cannot would give wrong durations.
    Unclear,
}

pub(super) struct Spellings {
    order: Order,
    dates: Patterns,
    times_of_day: Patterns,
}

impl Spellings {
    pub(super) fn new(order: Option<DateOrder>) -> Self {
        Self {
            order: if order.is_some() { Order::Given } else { Order::Open },
            dates: Patterns([CLEAR_DATES, order.map_or(&[], DateOrder::patterns)].concat()),
            times_of_day: Patterns(TIMES_OF_DAY.to_vec()),
        }
    }

    pub(super) fn read(&mut self, text: &str) -> Result<Written, Fault> {
        let (date, rest) = match self.dates.find(|pattern| date(pattern, text)) {
            Some(found) => found,
            None => self.date_in_unknown_order(text)?,
        };
        if rest.is_empty() {
            return Err(Fault::bad_record("it has no time of day")
                .with_help("if midnight is meant, pass --time-format with a pattern such as %Y-%m-%d"));
        }
        let rest = rest.trim_start_matches([' ', ',', 'T', '_', ':']);
        let (time, offset) =
            self.times_of_day.find(|pattern| time_of_day(pattern, rest)).ok_or_else(unknown)?;
        Ok(Written::new(date.to_datetime(time), offset))
    }

    fn date_in_unknown_order<'a>(&mut self, text: &'a str) -> Result<(Date, &'a str), Fault> {
        let read = |patterns: &[&str]| patterns.iter().find_map(|pattern| date(pattern, text));
        let undecided = |cause| {
            Err(Fault::bad_record(cause)
                .with_help("pass --time-format day-first or --time-format month-first"))
        };
        let (found, order) =
            match (self.order, read(&DAY_FIRST[..WITH_CENTURY]), read(&MONTH_FIRST[..WITH_CENTURY])) {
                (Order::Given, None, None) => return Err(unknown()),
                (Order::Given, ..) => {
                    return Err(super::misfit("its day and month are in the other order"));
                }
                (_, None, None) if read(DAY_FIRST).or_else(|| read(MONTH_FIRST)).is_none() => {
                    return Err(unknown());
                }
                (_, None, None) => return undecided("with a year of two digits, the date is ambiguous"),
                (Order::Shown, ..) => {
                    return undecided("earlier dates have day and month in the other order");
                }
                (Order::Open, Some(found), None) => (found, DateOrder::DayFirst),
                (Order::Open, None, Some(found)) => (found, DateOrder::MonthFirst),
                (Order::Open, Some(one), Some(other)) if one == other => return Ok(one),
                (Order::Open | Order::Unclear, ..) => {
                    self.order = Order::Unclear;
                    return undecided("the file's dates are ambiguous: day or month could come first");
                }
            };
        self.order = Order::Shown;
        self.dates.0.extend(&order.patterns()[..WITH_CENTURY]);
        Ok(found)
    }
}

/// Patterns that never disagree about a text. The last that fitted is tried first, as a file keeps to one.
struct Patterns(Vec<&'static str>);

impl Patterns {
    fn find<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (index, found) =
            self.0.iter().enumerate().find_map(|(index, pattern)| Some((index, read(pattern)?)))?;
        self.0.swap(0, index);
        Some(found)
    }
}

/// The date that the text starts with, and the rest.
fn date<'a>(pattern: &str, text: &'a str) -> Option<(Date, &'a str)> {
    let (fields, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
    let rest = text.get(length..).filter(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))?;
    // %Y would take the 22 of 22/01/24 for a year.
    fields.to_date().ok().filter(|date| date.year() >= 1000).map(|date| (date, rest))
}

fn time_of_day(pattern: &str, text: &str) -> Option<(Time, Option<Offset>)> {
    // Recent versions of ICU, and so of Java and the browsers, put this space before AM and PM.
    const NARROW_SPACE: char = '\u{202f}';
    if !text.is_ascii() && text.contains([NARROW_SPACE, '\u{a0}']) {
        return time_of_day(pattern, &text.replace([NARROW_SPACE, '\u{a0}'], " "));
    }
    let (fields, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
    let offset = match text.get(length..)?.trim_start() {
        "" => None,
        zone => Some(offset(zone)?),
    };
    Some((fields.to_time().ok()?, offset))
}

/// Reads `Z`, `UTC`, `+01:00`, `GMT-0500` and the like. Abbreviations such as CST stand for several zones.
pub(super) fn offset(text: &str) -> Option<Offset> {
    match ["UTC", "GMT", "Z"].iter().find_map(|utc| text.strip_prefix(utc)) {
        Some("") => Some(Offset::UTC),
        rest => {
            let digits = rest.unwrap_or(text).trim_end_matches(" UTC");
            ["%:z", "%z", "%:::z"]
                .iter()
                .find_map(|pattern| BrokenDownTime::parse(pattern, digits).ok()?.offset())
        }
    }
}

fn unknown() -> Fault {
    Fault::bad_record("it is no valid date and time in a known spelling").with_help(
        "write it as 1984-01-22T15:45:00Z, or pass --time-format with a pattern such as '%d.%m.%y %H:%M'",
    )
}
