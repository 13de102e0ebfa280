use std::sync::Arc;

use crate::{BoxError, Codec, Decoding, Encoding, Fault, Role, SharedCodec};

/// Holds the version of a [`Versioned`] value, in decimal. A value without it is of version 1.
pub const VERSION_HEADER: &str = "tidemill.version";

/// Room for the header's name, its value and the lengths of both.
const HEADER_BYTES: usize = VERSION_HEADER.len() + 32;

/// A codec for values that writes its latest version and converts earlier ones as it reads them.
///
/// Version 1 is what the first codec has written by itself, so a store needs no preparation for its first upgrade.
/// Each step may change the type, the format or both. Steps may only be added: a value stays in its version until
/// it is next written.
///
/// ```
/// use tidemill_api::Codec;
/// use tidemill_api::codecs::{Int64, Utf8, Versioned};
///
/// let cents = Versioned::new(Utf8)
///     .upgrade(Int64, |euros| Ok(euros.parse()?))
///     .upgrade(Int64, |euros: i64| Ok(euros.checked_mul(100).ok_or("too many euros")?));
/// assert_eq!(cents.decode_bytes(b"12")?, 1200);
/// assert_eq!(cents.format(), "int64 v3");
/// # Ok::<(), tidemill_api::Fault>(())
/// ```
pub struct Versioned<T> {
    latest: SharedCodec<T>,
    version: usize,
    /// The value of the header, and the name of the format.
    label: String,
    format: String,
    earlier_formats: Vec<String>,
    read_earlier: Option<Box<ReadEarlier<T>>>,
}

type ReadEarlier<T> = dyn Fn(usize, &[u8], &Decoding<'_>) -> Result<T, Fault> + Send + Sync;

impl<T: 'static> Versioned<T> {
    /// Version 1, whose bytes and format are those of `first`.
    pub fn new(first: impl Codec<Item = T>) -> Self {
        Self {
            version: 1,
            label: String::new(),
            format: first.format().to_owned(),
            earlier_formats: Vec::new(),
            read_earlier: None,
            latest: Arc::new(first),
        }
    }

    /// The next version, which `next` reads and writes, and to which `convert` brings a value of this one.
    pub fn upgrade<U>(
        self,
        next: impl Codec<Item = U>,
        convert: impl Fn(T) -> Result<U, BoxError> + Send + Sync + 'static,
    ) -> Versioned<U> {
        let version = self.version + 1;
        Versioned {
            version,
            label: version.to_string(),
            format: format!("{} v{version}", next.format()),
            earlier_formats: self.earlier_formats.iter().chain([&self.format]).cloned().collect(),
            read_earlier: Some(Box::new(move |written, bytes, at| {
                convert(self.read(written, bytes, at)?)
                    .map_err(|error| Fault::from(error).at(format!("cannot upgrade it to version {version}")))
            })),
            latest: Arc::new(next),
        }
    }

    fn read(&self, version: usize, bytes: &[u8], at: &Decoding<'_>) -> Result<T, Fault> {
        match &self.read_earlier {
            Some(read_earlier) if version < self.version => read_earlier(version, bytes, at),
            _ => self.latest.decode(bytes, at),
        }
    }
}

impl<T: 'static> Codec for Versioned<T> {
    type Item = T;

    fn format(&self) -> &str {
        &self.format
    }

    fn earlier_formats(&self) -> Vec<String> {
        self.earlier_formats.clone()
    }

    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<T, Fault> {
        refuse_key(at.role)?;
        let label = String::from_utf8_lossy(at.headers.get(VERSION_HEADER).unwrap_or(b"1"));
        let version = label.parse().ok().filter(|version| (1..=self.version).contains(version));
        let unknown = || {
            Fault::bad_record(format!("its version is {label:.20}, and the latest known is {}", self.version))
        };
        self.read(version.ok_or_else(unknown)?, bytes, at)
    }

    fn encode(&self, item: &T, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        refuse_key(at.role)?;
        if self.version > 1 {
            at.headers.add(VERSION_HEADER, &self.label);
        }
        self.latest.encode(item, out, at)
    }

    fn null(&self) -> Option<T> {
        self.latest.null()
    }

    fn is_null(&self, item: &T) -> bool {
        self.latest.is_null(item)
    }

    fn size_bound(&self, item: &T) -> Option<usize> {
        self.latest.size_bound(item).map(|bound| bound.saturating_add(HEADER_BYTES))
    }
}

fn refuse_key(role: Role) -> Result<(), Fault> {
    match role {
        Role::Key => Err(Fault::fatal("a key cannot have versions, because it is found by its bytes")),
        Role::Value => Ok(()),
    }
}
