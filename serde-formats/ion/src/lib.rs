//! Codecs for Amazon Ion 1.0, binary and text, on [`ion_rs`].
//!
//! [`structure!`] maps a struct to an Ion struct, and [`Ion`] is its codec:
//!
//! ```
//! use tidemill_api::Codec;
//! use tidemill_ion::Ion;
//!
//! struct Order {
//!     cents: u64,
//!     items: Vec<String>,
//! }
//!
//! tidemill_ion::structure!(Order { cents, items });
//! let (binary, text) = (Ion::<Order>::binary(), Ion::<Order>::text());
//!
//! let order = text.decode_bytes(br#"{ items: [tea], cents: 150, note: "skipped" }"#)?;
//! let order = binary.decode_bytes(&binary.encode_to_vec(&order)?)?;
//! assert_eq!(text.encode_to_vec(&order)?, br#"{cents:150,items:["tea"]}"#);
//! # Ok::<(), tidemill_api::Fault>(())
//! ```
//!
//! # Limits
//!
//! ion-rs recurses without a limit and trusts some of its input, so every message is screened
//! before ion-rs sees it. What would be refused when read is also refused when written.
//!
//! - Containers nest at most [`MAX_DEPTH`] deep.
//! - An integer, decimal or timestamp has at most [`MAX_DIGITS`] digits in a row, or that many
//!   bytes in binary.
//! - An entry of a symbol table has at most [`MAX_SYMBOL_BYTES`] bytes. In binary, every field name,
//!   annotation and symbol is such an entry.
//! - There is no catalog, so a message that imports a shared symbol table is refused.

mod binary;
mod from_ion;
mod lexer;
mod structure;
mod text;
mod value;
mod writer;

use std::marker::PhantomData;

pub use from_ion::FromIon;
pub use ion_rs;
use ion_rs::{Decoder, IonError, Reader, Symbol, WriteAsIon, v1_0};
#[doc(no_inline)]
pub use tidemill_api::Fault;
use tidemill_api::{Codec, Decoding, Encoding};
pub use value::Value;

/// How deep lists, S-expressions and structs may nest.
pub const MAX_DEPTH: usize = 32;

/// How long a number may be. Converting one takes time that grows with the square of its length.
pub const MAX_DIGITS: usize = 1000;

/// How long an entry of a symbol table may be. Two bytes refer to one, and each reference may copy it.
pub const MAX_SYMBOL_BYTES: usize = 256;

/// One top-level value. Either codec reads both encodings, and ignores annotations and later values.
#[derive(Debug)]
pub struct Ion<T> {
    writes_text: bool,
    item: PhantomData<fn() -> T>,
}

impl<T> Ion<T> {
    /// The codec that writes binary Ion. Every message carries its own symbol table.
    pub fn binary() -> Self {
        Self { writes_text: false, item: PhantomData }
    }

    /// The codec that writes Ion text, on one line and without a version marker, as ion-java does.
    pub fn text() -> Self {
        Self { writes_text: true, item: PhantomData }
    }
}

impl<T: FromIon + WriteAsIon + 'static> Codec for Ion<T> {
    type Item = T;

    fn format(&self) -> &str {
        if self.writes_text { "ion-text" } else { "ion-binary" }
    }

    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<T, Fault> {
        // ion-rs cannot point a reader at new bytes, so each message gets its own.
        if bytes.starts_with(&binary::VERSION_MARKER) {
            binary::screen(bytes)?;
            read(Reader::new(v1_0::Binary, bytes).map_err(explain)?)
        } else {
            text::screen(bytes)?;
            read(Reader::new(v1_0::Text, bytes).map_err(explain)?)
        }
    }

    fn encode(&self, item: &T, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        if self.writes_text {
            let mut spaced = smallvec::SmallVec::<[u8; 256]>::new();
            writer::write_text(item, &mut spaced).map_err(explain)?;
            text::compact(&spaced, out)
        } else {
            let start = out.len();
            writer::write_binary(item, &mut *out).map_err(explain)?;
            let written = &out[start..];
            binary::screen(written)?;
            // Only a long message can have a long symbol, and the writer does not list its symbols.
            if written.len() > MAX_SYMBOL_BYTES {
                first_value(&mut Reader::new(v1_0::Binary, written).map_err(explain)?)?;
            }
            Ok(())
        }
    }
}

fn read<T: FromIon>(mut reader: Reader<impl Decoder, &[u8]>) -> Result<T, Fault> {
    T::from_ion(first_value(&mut reader)?)
}

fn first_value<'a, D: Decoder>(reader: &'a mut Reader<D, &[u8]>) -> Result<Value<'a, D>, Fault> {
    let first = reader.next().map_err(explain)?.ok_or_else(|| Fault::bad_record("it has no value"))?;
    let mut symbols = first.symbol_table().application_symbols().iter().filter_map(Symbol::text);
    if symbols.any(|text| text.len() > MAX_SYMBOL_BYTES) {
        return Err(Fault::bad_record(format!("it has a symbol of more than {MAX_SYMBOL_BYTES} bytes")));
    }
    Ok(Value(first))
}

/// ion-rs adds several lines for each container around the place of an error.
#[cold]
fn explain(error: IonError) -> Fault {
    let message = error.to_string();
    Fault::bad_record(format!("{:.200}", message.lines().next().unwrap_or_default()))
}

#[cold]
fn too_deep() -> Fault {
    Fault::bad_record(format!("its containers nest more than {MAX_DEPTH} deep"))
}

#[cold]
fn too_many_digits() -> Fault {
    Fault::bad_record(format!("it has a number of more than {MAX_DIGITS} digits"))
}
