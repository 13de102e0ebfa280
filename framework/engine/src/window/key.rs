use std::time::Duration;

use tidemill_api::{Codec, Decoding, Encoding, Fault};

use super::{Window, Windowed};
use crate::log::{RecordTime, millis};

const TIME_BYTES: usize = size_of::<i64>();

/// The codec of a [`Windowed`] key, with the bytes that Kafka Streams' windowed serdes have. A record's partition
/// goes by the inner key alone, so all windows of a key stay together.
///
/// ```
/// # use std::time::Duration;
/// # use tidemill_api::{Codec, codecs::Utf8};
/// # use tidemill_engine::{WindowedKey, log::RecordTime};
/// let key = WindowedKey::time(Utf8, Duration::from_secs(1)).decode_bytes(b"ann\0\0\0\0\0\0\x07\xd0")?;
/// assert_eq!((&*key.key, key.window.start, key.window.end), ("ann", RecordTime(2000), RecordTime(3000)));
/// # Ok::<(), tidemill_api::Fault>(())
/// ```
#[derive(Clone, Debug)]
pub struct WindowedKey<C> {
    inner: C,
    /// Sessions have none.
    size: Option<i64>,
    format: String,
}

impl<C: Codec> WindowedKey<C> {
    /// For tumbling, hopping and sliding windows: the key, then the start. The end is taken to be `size` later.
    pub fn time(inner: C, size: Duration) -> Self {
        Self::of(inner, Some(millis(size)))
    }

    /// For sessions: the key, the end, then the start.
    pub fn session(inner: C) -> Self {
        Self::of(inner, None)
    }

    pub(super) fn of(inner: C, size: Option<i64>) -> Self {
        let format = match size {
            Some(size) => format!("{} in windows of {size} ms", inner.format()),
            None => format!("{} in sessions", inner.format()),
        };
        Self { inner, size, format }
    }

    fn window_bytes(&self) -> usize {
        if self.size.is_some() { TIME_BYTES } else { 2 * TIME_BYTES }
    }

    fn split<'a>(&self, bytes: &'a [u8]) -> Option<(&'a [u8], Window)> {
        let split_time = |bytes: &'a [u8]| {
            bytes.split_last_chunk().map(|(rest, time)| (rest, RecordTime(i64::from_be_bytes(*time))))
        };
        let (rest, start) = split_time(bytes)?;
        match self.size {
            Some(size) => Some((rest, Window::starting(start, size))),
            None => split_time(rest).map(|(key, end)| (key, Window { start, end })),
        }
    }
}

impl<C: Codec> Codec for WindowedKey<C> {
    type Item = Windowed<C::Item>;

    fn format(&self) -> &str {
        &self.format
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<Self::Item, Fault> {
        let (key, window) = self.split(bytes).ok_or_else(|| {
            Fault::bad_record(format!(
                "it has {} bytes, and a window takes {}",
                bytes.len(),
                self.window_bytes()
            ))
        })?;
        Ok(Windowed { key: self.inner.decode(key, at)?, window })
    }

    #[inline]
    fn encode(&self, item: &Self::Item, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        let Windowed { key, window } = item;
        match self.size {
            // The end is not written, so a reader would get another window back.
            Some(size) if *window != Window::starting(window.start, size) => {
                return Err(Fault::bad_record(format!("the window {window} has another size")));
            }
            _ if self.inner.is_null(key) => {
                return Err(Fault::bad_record("the key in a window cannot be null"));
            }
            _ => self.inner.encode(key, out, at)?,
        }
        if self.size.is_none() {
            out.extend(window.end.0.to_be_bytes());
        }
        out.extend(window.start.0.to_be_bytes());
        Ok(())
    }

    #[inline]
    fn partitioned_part<'a>(&self, key: &'a [u8]) -> &'a [u8] {
        self.inner.partitioned_part(self.split(key).map_or(key, |(key, _)| key))
    }
}
