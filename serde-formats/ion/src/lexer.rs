//! Splits Ion text just finely enough to tell brackets from the text and comments around them.
//!
//! The depth limit holds only if a token ends exactly where ion-rs ends it, so where ion-rs and the
//! Ion specification differ, this follows ion-rs. Checking the grammar is left to ion-rs.

use tidemill_api::Fault;

use crate::{MAX_DEPTH, MAX_DIGITS, too_deep, too_many_digits};

const LONG_QUOTE: &[u8] = b"'''";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Token {
    /// One whitespace character, or a comment.
    Space,
    /// A string or a symbol, with its quotes.
    Quoted,
    /// A closing bracket.
    Close,
    Other,
}

/// Visits each token, and stops at the first that breaks a limit or that ion-rs would panic on.
#[inline]
pub(crate) fn tokenize(mut rest: &[u8], mut visit: impl FnMut(Token, &[u8])) -> Result<(), Fault> {
    let mut depth = 0_usize;
    while let [first, after @ ..] = rest {
        let (token, length) = match (first, after) {
            (b'{', [b'{', lob @ ..]) => {
                // Base64 can contain `//`. The two braces that close it come as tokens of their own.
                depth += 2;
                (Token::Other, 2 + run(lob, |byte| is_base64(byte) || is_space(byte)))
            }
            (b'{' | b'[' | b'(', _) if depth >= MAX_DEPTH => return Err(too_deep()),
            (b'{' | b'[' | b'(', _) => {
                depth += 1;
                (Token::Other, 1)
            }
            (b'}' | b']' | b')', _) => {
                depth = depth.saturating_sub(1);
                (Token::Close, 1)
            }
            (b'\'', [b'\'', b'\'', ..]) => (Token::Quoted, quoted(rest, LONG_QUOTE)?),
            (b'\'', _) => (Token::Quoted, quoted(rest, b"'")?),
            (b'"', _) => (Token::Quoted, quoted(rest, b"\"")?),
            (b'/', [b'/', ..]) => (Token::Space, run(rest, |byte| !matches!(byte, b'\r' | b'\n'))),
            (b'/', [b'*', comment @ ..]) => {
                let end = comment.windows(2).position(|pair| pair == b"*/");
                (Token::Space, 4 + end.ok_or_else(|| Fault::bad_record("it ends inside a comment"))?)
            }
            (b'$', _) => (Token::Other, 1 + symbol_id(after)?),
            (b'0'..=b'9', _) => match run(rest, is_word) {
                length @ ..=MAX_DIGITS => (Token::Other, length),
                _ => return Err(too_many_digits()),
            },
            _ if is_word(*first) => (Token::Other, run(rest, is_word)),
            _ if is_space(*first) => (Token::Space, 1),
            // An operator swallows a `//` or `/*` that touches it.
            _ if is_operator(*first) => (Token::Other, run(rest, is_operator)),
            _ => (Token::Other, 1),
        };
        visit(token, &rest[..length]);
        rest = &rest[length..];
    }
    Ok(())
}

/// The length of the quoted text at the start, quotes included.
#[inline]
fn quoted(text: &[u8], quote: &[u8]) -> Result<usize, Fault> {
    let mut at = quote.len();
    loop {
        match text.get(at..).unwrap_or_default() {
            [] => return Err(Fault::bad_record("it ends inside quotes")),
            [b'\\', b'U', digits @ ..] if is_beyond_unicode(digits) => {
                return Err(Fault::bad_record("it has an escape beyond U+10FFFF"));
            }
            [b'\\', ..] => at += 2,
            rest @ [first, ..] if *first == quote[0] && rest.starts_with(quote) => {
                return Ok(at + quote.len());
            }
            _ => at += 1,
        }
    }
}

fn is_beyond_unicode(digits: &[u8]) -> bool {
    let code = digits.get(..8).and_then(|digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
    code.is_some_and(|code| code > char::MAX.into())
}

/// The length of the digits after a `$`.
fn symbol_id(text: &[u8]) -> Result<usize, Fault> {
    match run(text, |byte| byte.is_ascii_digit()) {
        length if length > usize::MAX.ilog10() as usize => {
            Err(Fault::bad_record("it has a symbol id that is too large"))
        }
        length => Ok(length),
    }
}

#[inline]
fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !belongs(byte)).unwrap_or(text.len())
}

#[inline]
fn is_word(byte: u8) -> bool {
    const IS_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < table.len() {
            table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
            byte += 1;
        }
        table
    };
    IS_WORD[usize::from(byte)]
}

#[inline]
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

#[inline]
fn is_operator(byte: u8) -> bool {
    matches!(byte, b'!' | b'#' | b'%' | b'&' | b'*' | b'+' | b'-'..=b'/' | b';'..=b'@' | b'^' | b'`' | b'|' | b'~')
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}
