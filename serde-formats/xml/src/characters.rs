//! Which characters XML 1.0 carries, and which of them need escaping.

use tidemill_api::Fault;

/// The first byte of U+FFFE and U+FFFF, among others.
const NEAR_FFFF: u8 = 0xEF;

const NEEDS_A_LOOK: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, ..b' ' | b'&' | b'<' | b'>' | b'"' | NEAR_FFFF);
        byte += 1;
    }
    table
};

/// Whether the text is sure to be allowed, and the same inside a document as outside.
#[inline]
pub(crate) fn is_plain(text: &str) -> bool {
    !text.bytes().any(|byte| NEEDS_A_LOOK[usize::from(byte)])
}

pub(crate) fn check(text: &str) -> Result<(), Fault> {
    let forbidden =
        |c: &char| matches!(c, ..' ' | '\u{FFFE}' | '\u{FFFF}') && !matches!(c, '\t' | '\n' | '\r');
    match text.chars().find(forbidden) {
        Some(c) => Err(Fault::bad_record(format!("XML 1.0 cannot carry U+{:04X}", u32::from(c)))),
        None => Ok(()),
    }
}

/// Unlike quick-xml's escaping, this leaves apostrophes alone, as JAXB does.
pub(crate) fn escape(text: &str, out: &mut Vec<u8>) {
    for byte in text.bytes() {
        match byte {
            b'&' => out.extend_from_slice(b"&amp;"),
            b'<' => out.extend_from_slice(b"&lt;"),
            b'>' => out.extend_from_slice(b"&gt;"),
            b'"' => out.extend_from_slice(b"&quot;"),
            // In an attribute, a reader would turn these three into spaces.
            b'\t' => out.extend_from_slice(b"&#9;"),
            b'\n' => out.extend_from_slice(b"&#10;"),
            b'\r' => out.extend_from_slice(b"&#13;"),
            _ => out.push(byte),
        }
    }
}
