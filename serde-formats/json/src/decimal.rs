//! Seconds as decimal text, with no float on the way.

use jiff::SignedDuration;

use crate::time::Text;

const NANO_DIGITS: i64 = 9;
const NANOS_PER_SECOND: u32 = 1_000_000_000;

/// Reads a well-formed JSON number as seconds, dropping digits after the ninth decimal.
/// Returns nothing if the seconds do not fit an `i64`.
pub(crate) fn parse(number: &str) -> Option<SignedDuration> {
    let (negative, unsigned) = number.strip_prefix('-').map_or((false, number), |rest| (true, rest));
    let (mantissa, exponent) = match unsigned.bytes().position(|byte| matches!(byte, b'e' | b'E')) {
        Some(at) => (&unsigned[..at], i64::from(unsigned[at + 1..].parse::<i32>().ok()?)),
        None => (unsigned, 0),
    };
    let point = mantissa.bytes().position(|byte| byte == b'.').unwrap_or(mantissa.len());

    // The power of ten that the digit in hand stands for.
    let mut place = point as i64 + exponent;
    let (mut seconds, mut nanos) = (0_i64, 0_i32);
    for digit in mantissa.bytes().filter(u8::is_ascii_digit).map(|byte| byte - b'0') {
        place -= 1;
        if place >= 0 {
            seconds = seconds.checked_mul(10)?.checked_add(digit.into())?;
        } else if place >= -NANO_DIGITS {
            nanos = nanos * 10 + i32::from(digit);
        }
    }
    if place > 0 && seconds != 0 {
        seconds = seconds.checked_mul(10_i64.checked_pow(place.try_into().ok()?)?)?;
    }
    nanos *= 10_i32.pow((NANO_DIGITS + place).clamp(0, NANO_DIGITS) as u32);

    let magnitude = SignedDuration::new(seconds, nanos);
    Some(if negative { -magnitude } else { magnitude })
}

/// Writes seconds with nine decimals.
pub(crate) fn print(seconds: SignedDuration, out: &mut Text) {
    let (magnitude, mut digits) = (seconds.unsigned_abs(), itoa::Buffer::new());
    if seconds.is_negative() {
        out.push(b'-');
    }
    out.extend_from_slice(digits.format(magnitude.as_secs()).as_bytes());
    // The leading 1 keeps the zeros behind it, and then gives way to the point.
    let point = out.len();
    out.extend_from_slice(digits.format(NANOS_PER_SECOND + magnitude.subsec_nanos()).as_bytes());
    out[point] = b'.';
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nanos(number: &str) -> Option<i128> {
        parse(number).map(|seconds| seconds.as_nanos())
    }

    #[test]
    fn every_spelling_of_a_number_is_exact() {
        for (number, expected) in [
            ("90", 90_000_000_000),
            ("0E-9", 0),
            ("0e999999999", 0),
            ("1E-9", 1),
            ("2.50E-7", 250),
            ("-0.25", -250_000_000),
            ("-1.75", -1_750_000_000),
            ("15e+1", 150_000_000_000),
            ("4.43634330000000001E8", 443_634_330_000_000_001),
            ("15999999999e-9", 15_999_999_999),
            ("0.0000000019", 1),
            ("1e-999999999", 0),
        ] {
            assert_eq!(nanos(number), Some(expected), "{number}");
        }
    }

    #[test]
    fn a_number_that_does_not_fit_is_refused() {
        for number in ["9223372036854775808", "1e19", "1e999999999", "1e99999999999999999999"] {
            assert_eq!(nanos(number), None, "{number}");
        }
    }

    #[test]
    fn what_is_printed_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let seconds = SignedDuration::from_nanos(random.i64(..) >> random.u32(..64));
            let mut text = Text::new();
            print(seconds, &mut text);
            assert_eq!(parse(str::from_utf8(&text).unwrap()), Some(seconds));
        }
    }
}
