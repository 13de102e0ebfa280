//! Splits the text of one row into its cells.

use std::borrow::Cow;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

pub(super) struct Splitter {
    pub(super) separator: u8,
    reader: Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    pub(super) fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).build();
        Self { separator, reader, bytes: Vec::new(), ends: Vec::new() }
    }

    /// Returns nothing if the text ends inside quotes.
    #[inline]
    pub(super) fn split(&mut self, text: &[u8]) -> Option<Row<'_>> {
        let text = &*without_spaces_before_quotes(text, self.separator);
        if self.bytes.len() < text.len() + 2 {
            self.bytes.resize(text.len() + 2, 0);
            self.ends.resize(text.len() + 2, 0);
        }
        self.reader.reset();
        let (_, _, bytes, ends) = self.reader.read_record(text, &mut self.bytes, &mut self.ends);
        let (result, _, swallowed, last) =
            self.reader.read_record(b"\n", &mut self.bytes[bytes..], &mut self.ends[ends..]);
        let is_open = result == ReadRecordResult::InputEmpty && swallowed > 0;
        (!is_open).then(|| Row { bytes: &self.bytes, ends: &self.ends[..ends + last] })
    }
}

pub(super) struct Row<'a> {
    bytes: &'a [u8],
    ends: &'a [usize],
}

impl<'a> Row<'a> {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// The cell without the spaces around it.
    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<&'a [u8]> {
        let end = *self.ends.get(index)?;
        Some(self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..end].trim_ascii())
    }

    pub(super) fn cells_from(&self, first: usize) -> impl Iterator<Item = &'a [u8]> {
        (first..self.len()).filter_map(|index| self.get(index))
    }

    #[inline]
    pub(super) fn is_blank_from(&self, first: usize) -> bool {
        self.cells_from(first).all(<[u8]>::is_empty)
    }
}

/// The parser takes a quote for an opening one only at the very start of a cell, but people type `a, "b, c"`.
#[inline]
fn without_spaces_before_quotes(text: &[u8], separator: u8) -> Cow<'_, [u8]> {
    if !memchr::memchr_iter(b'"', text).any(|quote| text[..quote].ends_with(b" ")) {
        return text.into();
    }
    let (mut tidy, mut cell_start, mut in_quotes) = (Vec::with_capacity(text.len()), 0, false);
    for &byte in text {
        if byte == b'"' && tidy[cell_start..].iter().rev().all(|&before| before == b' ') {
            tidy.truncate(cell_start);
        }
        tidy.push(byte);
        in_quotes ^= byte == b'"' && tidy[cell_start] == b'"';
        if byte == separator && !in_quotes {
            cell_start = tidy.len();
        }
    }
    tidy.into()
}

/// Whether the line opens or closes a quote that it does not match itself.
pub(super) fn has_unpaired_quote(line: &[u8]) -> bool {
    memchr::memchr_iter(b'"', line).count() % 2 == 1
}
