//! A codec for JSON, on [`serde_json`], and [`time`] fields that are exact to the nanosecond.

mod decimal;
pub mod time;

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemill_api::{Codec, Decoding, Encoding, Fault};

/// One JSON value in UTF-8, written without whitespace.
///
/// ```
/// use tidemill_api::Codec;
/// use tidemill_json::Json;
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Order {
///     cents: u64,
/// }
///
/// let codec = Json::<Order>::new();
/// assert_eq!(codec.encode_to_vec(&Order { cents: 150 })?, br#"{"cents":150}"#);
/// assert_eq!(codec.decode_bytes(br#"{ "cents": 99, "note": "skipped" }"#)?.cents, 99);
/// # Ok::<(), tidemill_api::Fault>(())
/// ```
#[derive(Debug)]
pub struct Json<T> {
    format: &'static str,
    objects_only: bool,
    item: PhantomData<fn() -> T>,
}

impl<T> Json<T> {
    /// The codec for `T`.
    pub fn new() -> Self {
        Self::flavour("json")
    }

    /// The same under another [format name](Codec::format), to tell two layouts of one type apart.
    pub fn flavour(format: &'static str) -> Self {
        Self { format, objects_only: false, item: PhantomData }
    }

    /// Refuses anything but an object. serde alone would also fill a struct from an array, by position.
    #[must_use]
    pub fn objects_only(self) -> Self {
        Self { objects_only: true, ..self }
    }
}

impl<T> Default for Json<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Serialize + DeserializeOwned + 'static> Codec for Json<T> {
    type Item = T;

    fn format(&self) -> &str {
        self.format
    }

    #[inline]
    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<T, Fault> {
        // One pass over the whole text is cheaper than serde_json's check of each string.
        let text = str::from_utf8(bytes).map_err(Fault::bad_record)?;
        if self.objects_only && !text.trim_ascii_start().starts_with('{') {
            return Err(Fault::bad_record("it is no JSON object"));
        }
        serde_json::from_str(text).map_err(explain)
    }

    #[inline]
    fn encode(&self, item: &T, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        serde_json::to_writer(out, item).map_err(Fault::bad_record)
    }
}

/// Drops "line 1" from the message, where it would be taken for a line of the user's file.
#[cold]
fn explain(error: serde_json::Error) -> Fault {
    let message = error.to_string();
    match message.rsplit_once(" at line 1 column ") {
        Some((cause, column)) if error.line() == 1 => {
            Fault::bad_record(format!("{cause} at column {column}"))
        }
        _ => Fault::bad_record(error),
    }
}
