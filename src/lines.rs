//! Cuts a stream into numbered lines of bounded length, which end in LF, CRLF or CR.

use std::io::{self, ErrorKind, Read};
use std::mem;
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;
use tidemill::Fault;

pub(crate) const MAX_LINE_BYTES: usize = 1_000_000;
const BUFFER_BYTES: usize = 2 * MAX_LINE_BYTES;

pub(crate) struct Lines {
    text: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    unread: Range<usize>,
    number: u64,
    /// A line is handed out at its CR, before it is known whether an LF follows.
    after_cr: bool,
    /// The start of the current line has been dropped for its length.
    overlong: bool,
    ended: bool,
}

impl Lines {
    pub(crate) fn new(bytes: impl Read + Send + 'static) -> Self {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Self {
            text: Box::new(text),
            buffer: vec![0; BUFFER_BYTES],
            unread: 0..0,
            number: 0,
            after_cr: false,
            overlong: false,
            ended: false,
        }
    }

    /// The next line and its number, if all of it has arrived.
    #[inline]
    pub(crate) fn next_at_hand(&mut self) -> Option<(u64, Result<&[u8], Fault>)> {
        if !self.unread.is_empty() && mem::take(&mut self.after_cr) {
            self.unread.start += usize::from(self.buffer[self.unread.start] == b'\n');
        }
        let rest = &self.buffer[self.unread.clone()];
        let line = match memchr::memchr2(b'\n', b'\r', rest) {
            Some(end) => &rest[..end],
            None if self.ended && (self.overlong || !rest.is_empty()) => rest,
            None => return None,
        };
        self.after_cr = rest.get(line.len()) == Some(&b'\r');
        self.unread.start += rest.len().min(line.len() + 1);
        self.number += 1;
        if mem::take(&mut self.overlong) || line.len() > MAX_LINE_BYTES {
            let fault = Fault::bad_record(format!("the line is longer than {MAX_LINE_BYTES} bytes"));
            return Some((self.number, Err(fault)));
        }
        Some((self.number, Ok(line)))
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Reads on, once no line is at hand.
    pub(crate) fn wait_for_more(&mut self) -> io::Result<()> {
        if self.unread.len() > MAX_LINE_BYTES {
            (self.unread, self.overlong) = (0..0, true);
        }
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        match self.text.read(&mut self.buffer[self.unread.end..]) {
            Ok(0) => self.ended = true,
            Ok(count) => self.unread.end += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_where_the_reads_end() {
        let text = "one\r\ntwo\r\rfour\n\r\nsix";
        for cut in 0..=text.len() {
            let (head, tail) = text.as_bytes().split_at(cut);
            let (mut lines, mut found) = (Lines::new(head.chain(tail)), Vec::new());
            while !lines.has_ended() {
                lines.wait_for_more().unwrap();
                while let Some((number, line)) = lines.next_at_hand() {
                    found.push(format!("{number}{}", line.unwrap().escape_ascii()));
                }
            }
            assert_eq!(found, ["1one", "2two", "3", "4four", "5", "6six"], "cut at {cut}");
        }
    }
}
