//! ISO 8601 times and durations, exact to the nanosecond, in the spelling of Java's `Instant` and `Duration`.
//!
//! ```
//! use tidemill_iso8601::{parse_duration, parse_time, print_duration, print_time};
//!
//! let mut text = Vec::new();
//! print_time(parse_time("1984-01-22T16:45:00.5+01:00")?, &mut text)?;
//! text.push(b'/');
//! print_duration(parse_duration("P1DT90S")?, &mut text)?;
//! assert_eq!(text, b"1984-01-22T15:45:00.500Z/PT24H1M30S");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io::Write;
use std::time::Duration;

use jiff::fmt::StdIoWrite;
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter, SpanParser, SpanPrinter};
use jiff::{SignedDuration, SpanRelativeTo, Timestamp};

/// Why text is no time or duration. The caller names the text, and the message follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It is not a date and time at all.
    #[error("it is no ISO 8601 date and time, such as 1984-01-22T15:45:00Z")]
    NoTime,
    /// It has neither `Z` nor an offset.
    #[error("it has no zone; add Z or an offset such as +01:00")]
    NoZone,
    /// It is too early or too late.
    #[error("it lies outside the years -9999 to 9999")]
    OutOfRange,
    /// It is not a duration at all, or counts weeks, months or years.
    #[error("it is no ISO 8601 duration in days or smaller units, such as PT1M30S")]
    NoDuration,
    /// It is a duration below zero.
    #[error("it is negative")]
    Negative,
}

/// Reads a date and time that ends in `Z` or an offset.
#[inline]
pub fn parse_time(text: &str) -> Result<Timestamp, Error> {
    DateTimeParser::new().parse_timestamp(text).map_err(|_| why_no_time(text))
}

#[cold]
fn why_no_time(text: &str) -> Error {
    match DateTimeParser::new().parse_pieces(text) {
        Ok(pieces) if pieces.offset().is_none() => Error::NoZone,
        Ok(_) => Error::OutOfRange,
        Err(_) => Error::NoTime,
    }
}

/// Writes a time in UTC with 0, 3, 6 or 9 decimals, the fewest that fit. Only `out` can fail.
#[inline]
pub fn print_time(time: Timestamp, out: impl Write) -> Result<(), jiff::Error> {
    let decimals = match time.subsec_nanosecond() {
        0 => 0,
        nanos if nanos % 1_000_000 == 0 => 3,
        nanos if nanos % 1_000 == 0 => 6,
        _ => 9,
    };
    DateTimePrinter::new().precision(Some(decimals)).print_timestamp(&time, StdIoWrite(out))
}

/// Reads a duration in days of 24 hours or smaller units.
#[inline]
pub fn parse_duration(text: &str) -> Result<Duration, Error> {
    let signed = SpanParser::new().parse_duration(text).ok().or_else(|| parse_with_days(text));
    signed.ok_or(Error::NoDuration)?.try_into().map_err(|_| Error::Negative)
}

/// Only jiff's `Span` knows days, but it is slower and ends at 20,000 years, so it comes second.
fn parse_with_days(text: &str) -> Option<SignedDuration> {
    let span = SpanParser::new().parse_span(text).ok().filter(|span| span.get_weeks() == 0)?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// Writes a duration in hours, minutes and seconds, without the parts that are zero.
///
/// 2^63 seconds or more are an error, because [`parse_duration`] could not read them back.
#[inline]
pub fn print_duration(duration: Duration, out: impl Write) -> Result<(), jiff::Error> {
    SpanPrinter::new().print_duration(&duration.try_into()?, StdIoWrite(out))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_spelled_as_in_java_and_read_back() {
        for (duration, expected) in [
            (Duration::ZERO, "PT0S"),
            (Duration::from_nanos(1), "PT0.000000001S"),
            (Duration::from_millis(1250), "PT1.25S"),
            (Duration::from_millis(3_600_500), "PT1H0.5S"),
            (Duration::from_secs(2 * 86_400), "PT48H"),
            (Duration::new(i64::MAX as u64, 999_999_999), "PT2562047788015215H30M7.999999999S"),
        ] {
            let mut text = Vec::new();
            print_duration(duration, &mut text).unwrap();
            assert_eq!(str::from_utf8(&text), Ok(expected));
            assert_eq!(parse_duration(expected), Ok(duration));
        }
    }

    #[test]
    fn a_refusal_gives_its_reason() {
        assert_eq!(parse_time("noon"), Err(Error::NoTime));
        assert_eq!(parse_time("1984-01-22T15:45:00"), Err(Error::NoZone));
        assert_eq!(parse_time("9999-12-31T23:59:59-12:00"), Err(Error::OutOfRange));
        assert_eq!(parse_duration("-PT1S"), Err(Error::Negative));
        for text in ["", "P1W", "P1M", "P1Y", "PT9223372036854775808S"] {
            assert_eq!(parse_duration(text), Err(Error::NoDuration), "{text}");
        }
    }
}
