//! Screens binary Ion by walking its lengths, without decoding a value.
//!
//! Besides the crate's limits, this catches annotation lengths that ion-rs subtracts unchecked.

use tidemill_api::Fault;

use crate::{MAX_DEPTH, MAX_DIGITS, too_deep, too_many_digits};

pub(crate) const VERSION_MARKER: [u8; 4] = [0xE0, 0x01, 0x00, 0xEA];

// The high half of a value's first byte.
const BOOL: u8 = 0x1;
const POSITIVE_INT: u8 = 0x2;
const TIMESTAMP: u8 = 0x6;
const LIST: u8 = 0xB;
const SEXP: u8 = 0xC;
const STRUCT: u8 = 0xD;
const ANNOTATED: u8 = 0xE;

// The low half, where it is not the length itself.
const SORTED: u8 = 0x1;
const LENGTH_FOLLOWS: u8 = 0xE;
const NULL: u8 = 0xF;

pub(crate) fn screen(mut rest: &[u8]) -> Result<(), Fault> {
    while !rest.is_empty() {
        match rest.strip_prefix(&VERSION_MARKER) {
            Some(after) => rest = after,
            None => screen_value(&mut rest, 0)?,
        }
    }
    Ok(())
}

/// `depth` counts the containers around the value.
#[inline(always)]
fn screen_value(rest: &mut &[u8], depth: usize) -> Result<(), Fault> {
    let (mut kind, mut body) = take_value(rest).ok_or_else(bad_length)?;
    if kind == ANNOTATED {
        (kind, body) = unwrap_annotated(body).ok_or_else(bad_length)?;
    }
    match kind {
        POSITIVE_INT..=TIMESTAMP if body.len() > MAX_DIGITS => Err(too_many_digits()),
        LIST | SEXP | STRUCT => screen_container(kind, body, depth + 1),
        _ => Ok(()),
    }
}

fn screen_container(kind: u8, mut body: &[u8], depth: usize) -> Result<(), Fault> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    while !body.is_empty() {
        if kind == STRUCT {
            let _field_name = take_var_uint(&mut body).ok_or_else(bad_length)?;
        }
        screen_value(&mut body, depth)?;
    }
    Ok(())
}

/// Annotations are followed by exactly one value, which has no annotations of its own.
fn unwrap_annotated(mut body: &[u8]) -> Option<(u8, &[u8])> {
    let annotations = take_var_uint(&mut body)?;
    body.split_off(..annotations)?;
    take_value(&mut body).filter(|&(kind, _)| kind != ANNOTATED && body.is_empty())
}

#[inline]
fn take_value<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let first = rest.split_off_first()?;
    let kind = first >> 4;
    let length = match (kind, first & 0xF) {
        (BOOL, _) | (_, NULL) => 0,
        (STRUCT, SORTED) | (_, LENGTH_FOLLOWS) => take_var_uint(rest)?,
        (_, length) => length.into(),
    };
    Some((kind, rest.split_off(..length)?))
}

#[inline]
fn take_var_uint(rest: &mut &[u8]) -> Option<usize> {
    const LAST: u8 = 0x80;
    let mut number = 0_usize;
    loop {
        let byte = rest.split_off_first()?;
        number = number.checked_mul(128)? | usize::from(byte & !LAST);
        if byte & LAST != 0 {
            return Some(number);
        }
    }
}

#[cold]
fn bad_length() -> Fault {
    Fault::bad_record("it is cut off, or a length in it is wrong")
}
