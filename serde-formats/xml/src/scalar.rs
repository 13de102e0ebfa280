use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use jiff::Timestamp;
use tidemill_api::Fault;
use tidemill_iso8601 as iso8601;

use crate::Text;

/// A value that is one piece of text: an attribute, or the content of an element.
///
/// Times and durations are ISO 8601. They, numbers and booleans may have whitespace around them.
///
/// ```
/// use tidemill_xml::{Fault, Scalar, Text};
///
/// struct Currency(String);
///
/// impl Scalar for Currency {
///     fn parse(text: &str) -> Result<Self, Fault> {
///         Ok(Self(text.to_uppercase()))
///     }
///
///     fn print(&self, out: Text<'_>) -> Result<(), Fault> {
///         out.write(&self.0)
///     }
/// }
/// ```
pub trait Scalar: Sized {
    /// Reads text that is already unescaped.
    fn parse(text: &str) -> Result<Self, Fault>;

    /// Writes the text.
    fn print(&self, out: Text<'_>) -> Result<(), Fault>;
}

impl Scalar for String {
    fn parse(text: &str) -> Result<Self, Fault> {
        Ok(text.into())
    }

    fn print(&self, out: Text<'_>) -> Result<(), Fault> {
        out.write(self)
    }
}

impl Scalar for bool {
    fn parse(text: &str) -> Result<Self, Fault> {
        match text.trim_ascii() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(unreadable(text, "it is neither true nor false")),
        }
    }

    fn print(&self, out: Text<'_>) -> Result<(), Fault> {
        out.write(if *self { "true" } else { "false" })
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Scalar for $number {
            fn parse(text: &str) -> Result<Self, Fault> {
                text.trim_ascii().parse().map_err(|why| unreadable(text, why))
            }

            fn print(&self, out: Text<'_>) -> Result<(), Fault> {
                let start = out.0.len();
                write!(out.0, "{self:?}").map_err(Fault::bad_record)?;
                // XML Schema knows infinity only as INF.
                if out.0.ends_with(b"inf") {
                    out.0[start..].make_ascii_uppercase();
                }
                Ok(())
            }
        }
    )*};
}

numbers!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

impl Scalar for Timestamp {
    #[inline]
    fn parse(text: &str) -> Result<Self, Fault> {
        iso8601::parse_time(text.trim_ascii()).map_err(|why| unreadable(text, why))
    }

    #[inline]
    fn print(&self, out: Text<'_>) -> Result<(), Fault> {
        iso8601::print_time(*self, out.0).map_err(Fault::bad_record)
    }
}

impl Scalar for Duration {
    #[inline]
    fn parse(text: &str) -> Result<Self, Fault> {
        iso8601::parse_duration(text.trim_ascii()).map_err(|why| unreadable(text, why))
    }

    #[inline]
    fn print(&self, out: Text<'_>) -> Result<(), Fault> {
        iso8601::print_duration(*self, out.0).map_err(Fault::bad_record)
    }
}

#[cold]
fn unreadable(text: &str, why: impl Display) -> Fault {
    Fault::bad_record(format!("cannot read {:?}: {why}", format!("{text:.60}")))
}
