//! Times and durations as 64-bit counts of nanoseconds.

use sensors_model::{Duration, Timestamp};
use tidemill_api::Fault;

#[inline]
pub(crate) fn from_time(time: Timestamp) -> Result<i64, Fault> {
    time.as_nanosecond().try_into().map_err(|_| {
        Fault::bad_record(format!(
            "the time {time} lies outside this format's range, 1677-09-21 to 2262-04-11"
        ))
    })
}

#[inline]
pub(crate) fn to_time(nanos: i64) -> Timestamp {
    const NANOS_PER_SECOND: i64 = 1_000_000_000;
    // It panics only outside the years -9999 to 9999, and an i64 reaches from 1677 to 2262.
    Timestamp::constant(nanos / NANOS_PER_SECOND, (nanos % NANOS_PER_SECOND) as i32)
}

#[inline]
pub(crate) fn from_duration(duration: Duration) -> Result<i64, Fault> {
    let too_long = |_| Fault::bad_record("the duration is longer than this format's limit of 292 years");
    duration.as_nanos().try_into().map_err(too_long)
}

#[inline]
pub(crate) fn to_duration(nanos: i64) -> Result<Duration, Fault> {
    nanos.try_into().map(Duration::from_nanos).map_err(|_| Fault::bad_record("the duration is negative"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_count_is_a_time_and_no_other_time_has_a_count() {
        for nanos in [i64::MIN, -1_000_000_001, -1, 0, 1, i64::MAX] {
            assert_eq!(to_time(nanos), Timestamp::from_nanosecond(nanos.into()).unwrap());
            assert_eq!(from_time(to_time(nanos)).unwrap(), nanos);
        }
        for beyond in [i128::from(i64::MIN) - 1, i128::from(i64::MAX) + 1] {
            assert!(from_time(Timestamp::from_nanosecond(beyond).unwrap()).is_err());
        }
    }

    #[test]
    fn a_duration_is_neither_negative_nor_beyond_the_count() {
        let longest = to_duration(i64::MAX).unwrap();
        assert_eq!(from_duration(longest).unwrap(), i64::MAX);
        assert!(from_duration(longest + Duration::from_nanos(1)).is_err());
        assert!(to_duration(-1).is_err());
    }
}
