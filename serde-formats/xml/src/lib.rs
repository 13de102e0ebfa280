//! A codec for XML 1.0 in UTF-8, read with [`quick_xml`] in one pass and without a tree.
//!
//! [`element!`] maps a struct to attributes and child elements, and [`Xml`] is its codec:
//!
//! ```
//! use tidemill_api::Codec;
//! use tidemill_xml::Xml;
//!
//! struct Order {
//!     cents: u64,
//!     item: Vec<String>,
//! }
//!
//! tidemill_xml::element!(Order { attributes: [cents], children: [item] });
//! let codec = Xml::<Order>::new("Order");
//!
//! let order = codec.decode_bytes(b"<Order cents='150' note='skipped'> <item>tea</item> </Order>")?;
//! assert!(codec.encode_to_vec(&order)?.ends_with(br#"?><Order cents="150"><item>tea</item></Order>"#));
//! # Ok::<(), tidemill_api::Fault>(())
//! ```
//!
//! Unknown attributes and elements are skipped, and so is everything in a namespace. The skipped
//! parts must have matching tags and known entities, but are not checked further.
//!
//! # Limits
//!
//! - Elements nest at most [`MAX_DEPTH`] deep.
//! - A document type declaration is refused, so no entity is ever expanded or fetched.
//! - The root is in no namespace.
//! - XML 1.0 cannot carry U+FFFE, U+FFFF or a control character below U+0020 other than tab, line
//!   feed and carriage return. A value with one is an error in both directions.

mod characters;
mod element;
mod field;
mod input;
mod output;
mod scalar;

use std::marker::PhantomData;

pub use element::Element;
pub use field::{Attribute, Children};
pub use input::Input;
pub use output::{Output, Text};
pub use scalar::Scalar;
#[doc(no_inline)]
pub use tidemill_api::Fault;
use tidemill_api::{Codec, Decoding, Encoding};

/// How deep elements may nest, counting the root.
pub const MAX_DEPTH: usize = 64;

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;

/// One document, written on one line with a declaration, as JAXB does.
#[derive(Debug)]
pub struct Xml<T> {
    root: &'static str,
    item: PhantomData<fn() -> T>,
}

impl<T> Xml<T> {
    /// The codec for `T` as a root element of this name.
    pub fn new(root: &'static str) -> Self {
        Self { root, item: PhantomData }
    }
}

impl<T: Element + 'static> Codec for Xml<T> {
    type Item = T;

    fn format(&self) -> &str {
        "xml"
    }

    fn decode(&self, bytes: &[u8], _: &Decoding<'_>) -> Result<T, Fault> {
        input::read_document(bytes, self.root)
    }

    fn encode(&self, item: &T, out: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        out.extend_from_slice(DECLARATION.as_bytes());
        output::write_element(self.root, item, 1, out)
    }
}

#[inline]
fn check_depth(depth: usize) -> Result<(), Fault> {
    if depth > MAX_DEPTH {
        return Err(Fault::bad_record(format!("its elements nest more than {MAX_DEPTH} deep")));
    }
    Ok(())
}
