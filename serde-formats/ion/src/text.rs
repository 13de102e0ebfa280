//! Screens Ion text, and respells what ion-rs writes in the way of ion-java.

use tidemill_api::Fault;

use crate::lexer::{Token, tokenize};

pub(crate) fn screen(text: &[u8]) -> Result<(), Fault> {
    // ion-rs panics on bad UTF-8 in a string that has an escape.
    str::from_utf8(text).map_err(Fault::bad_record)?;
    tokenize(text, |_, _| ())
}

/// Drops the spaces and trailing commas that even the compact style of ion-rs has.
pub(crate) fn compact(text: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
    out.reserve(text.len());
    // In an S-expression, spaces are what separates the values.
    let mut open_sexps = 0_usize;
    tokenize(text, |token, bytes| match (token, bytes) {
        (Token::Space, _) if open_sexps == 0 => {}
        (Token::Quoted, [quote, inside @ .., _]) => requote(*quote, inside, out),
        (Token::Close, [bracket]) => {
            open_sexps = open_sexps.saturating_sub((*bracket == b')').into());
            out.pop_if(|last| *last == b' ');
            out.pop_if(|last| *last == b',');
            out.push(*bracket);
        }
        (_, [byte]) => {
            open_sexps += usize::from(*byte == b'(');
            out.push(*byte);
        }
        _ => out.extend_from_slice(bytes),
    })
}

/// ion-rs leaves most control characters raw, which no reader accepts, not even its own.
fn requote(quote: u8, mut rest: &[u8], out: &mut Vec<u8>) {
    out.push(quote);
    loop {
        rest = match *rest {
            [] => return out.push(quote),
            [b'\\', escaped, ref rest @ ..] => {
                if escaped == quote || !matches!(escaped, b'\'' | b'"') {
                    out.push(b'\\');
                }
                out.push(escaped);
                rest
            }
            [control @ (..b' ' | 0x7F), ref rest @ ..] => {
                escape(control, out);
                rest
            }
            // U+0080 to U+00FF in UTF-8.
            [high @ (0xC2 | 0xC3), low, ref rest @ ..] => {
                escape(high << 6 | low & 0x3F, out);
                rest
            }
            [byte, ref rest @ ..] => {
                out.push(byte);
                rest
            }
        };
    }
}

fn escape(code: u8, out: &mut Vec<u8>) {
    let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
    out.extend([b'\\', b'x', digit(code >> 4), digit(code & 0xF)]);
}
