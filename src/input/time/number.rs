//! Times that are a count of seconds, of their fractions, or of days.

use std::time::Duration;

use jiff::civil::{DateTime, datetime};
use jiff::{SignedDuration, Timestamp};
use tidemill::Fault;

use super::{misfit, out_of_range};

/// A smaller number may well be a spreadsheet's days, a date such as 20240131, or a logger's uptime.
pub(super) const SECONDS_TO_1973: u64 = 100_000_000;
/// A larger one is more likely in a finer unit.
const SECONDS_TO_2286: u64 = 10_000_000_000;

const EXCEL_DAY_ZERO: DateTime = datetime(1899, 12, 30, 0, 0, 0, 0);
/// Before March 1900 spreadsheets disagree, as Excel takes that year for a leap year.
const EXCEL_FIRST_SURE_DAY: u64 = 61;

#[derive(Clone, Copy)]
pub(super) struct Unit {
    per_second: u32,
}

impl Unit {
    pub(super) const SECONDS: Self = Self { per_second: 1 };
    pub(super) const MILLISECONDS: Self = Self { per_second: 1_000 };
    pub(super) const MICROSECONDS: Self = Self { per_second: 1_000_000 };
    pub(super) const NANOSECONDS: Self = Self { per_second: 1_000_000_000 };
}

/// Exact to nine decimals.
#[derive(Clone, Copy)]
pub(super) struct Number {
    is_negative: bool,
    /// As if the unit were seconds.
    magnitude: Duration,
}

impl Number {
    pub(super) fn from_json(text: &str) -> Option<Self> {
        let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
        let magnitude = digits.parse().map(Duration::from_secs).ok().or_else(|| {
            let mut json = serde_json::Deserializer::from_str(digits);
            tidemill_json::time::duration::deserialize(&mut json).ok().filter(|_| json.end().is_ok())
        })?;
        Some(Self { is_negative, magnitude })
    }

    /// Returns nothing for text that is no number, and a fault for a number that cannot be trusted.
    #[inline]
    pub(super) fn from_text(text: &str) -> Option<Result<Self, Fault>> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let whole_digits = unsigned.bytes().take_while(u8::is_ascii_digit).count();
        match &unsigned.as_bytes()[whole_digits..] {
            _ if whole_digits == 0 => None,
            [] => Self::from_json(text).map(Ok),
            [b'.' | b',', .., b'E' | b'e', b'+', _, _] if whole_digits == 1 => {
                Some(Err(Fault::bad_record("a number with an exponent has probably been rounded")
                    .with_help("have the spreadsheet show all digits of the column, and save it again")))
            }
            [_, decimals @ ..] if !decimals.iter().all(u8::is_ascii_digit) => None,
            [b'.', ..] => Self::from_json(text).map(Ok),
            // After more than three digits, a comma does not group thousands.
            [b',', ..] if whole_digits > 3 => Self::from_json(&text.replace(',', ".")).map(Ok),
            _ => None,
        }
    }

    pub(super) fn since_1970(self, unit: Unit) -> Result<Timestamp, Fault> {
        let elapsed = SignedDuration::try_from(self.magnitude / unit.per_second);
        elapsed
            .and_then(|elapsed| Timestamp::from_duration(if self.is_negative { -elapsed } else { elapsed }))
            .map_err(|_| misfit(out_of_range()))
    }

    /// Seconds since 1970, unless the size of the number speaks for another unit.
    pub(super) fn as_likely_seconds(self, at_least: u64) -> Result<Timestamp, Fault> {
        let help = match self.magnitude.as_secs() {
            whole if whole < at_least => {
                "pass --time-format unix for seconds, unix-ms for milliseconds, excel for a spreadsheet's days, \
                 or a pattern such as %Y%m%d"
            }
            SECONDS_TO_2286.. => {
                "pass --time-format unix-ms for milliseconds since 1970, or unix-us, unix-ns, unix, \
                 or a pattern such as %Y%m%d%H%M%S"
            }
            _ => return self.since_1970(Unit::SECONDS),
        };
        Err(Fault::bad_record("the unit of the number is unclear").with_help(help))
    }

    /// Rounds to the millisecond, below which a spreadsheet's floats hold only noise.
    pub(super) fn as_excel_days(self) -> Result<DateTime, Fault> {
        const SECONDS_PER_DAY: u32 = 86_400;
        if self.is_negative || self.magnitude.as_secs() < EXCEL_FIRST_SURE_DAY {
            return Err(misfit("as a spreadsheet's days it lies before March 1900"));
        }
        let elapsed =
            self.magnitude.saturating_mul(SECONDS_PER_DAY).saturating_add(Duration::from_micros(500));
        let rounded = Duration::new(elapsed.as_secs(), elapsed.subsec_millis() * 1_000_000);
        EXCEL_DAY_ZERO.checked_add(rounded).map_err(|_| misfit(out_of_range()))
    }
}
