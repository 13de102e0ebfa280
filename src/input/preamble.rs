//! Reads the top of a file, until a JSON object or a table's header shows what it is.

use tidemill::Fault;

use super::cells::{Interpreter, resembles_reading};
use super::header::{Header, Unfit};
use super::rows::{Splitter, has_unpaired_quote};
use super::table::Table;
use super::{Chunk, FileName, Layout, excerpt, json};
use crate::lines::MAX_LINE_BYTES;

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_LINES: usize = 100;

#[derive(Default)]
pub(super) struct Preamble {
    /// The lines so far that are not blank, with their numbers.
    lines: Vec<(u64, Vec<u8>)>,
    /// What Excel's `sep=` line has said.
    separator: Option<u8>,
    /// The line that came closest to a header.
    near_miss: Option<NearMiss>,
}

struct NearMiss {
    number: u64,
    columns_found: usize,
    fault: Fault,
}

impl Preamble {
    /// Returns the file's layout, if this line settles it.
    pub(super) fn read(
        &mut self,
        number: u64,
        line: &[u8],
        interpreter: &mut Interpreter,
        name: &FileName,
        chunk: &mut Chunk,
    ) -> Result<Option<Layout>, Fault> {
        let after_bracket = line.trim_ascii().strip_prefix(b"[");
        if after_bracket.is_some_and(|rest| rest.is_empty() || json::starts_object(rest)) {
            let fault = Fault::fatal("this is a JSON array, not one JSON object a line");
            return Err(fault.with_help("convert it with: jq -c '.[]'").at(name.at_line(number)));
        }
        if json::starts_object(line) {
            self.lines.iter().for_each(|(number, line)| chunk.reject(*number, json::no_object(line)));
            chunk.push(number, json::read(line, interpreter));
            return Ok(Some(Layout::JsonLines));
        }
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..] =
            line.strip_prefix(b"\"").unwrap_or(line)
        {
            self.separator = Some(*separator);
            return Ok(None);
        }

        for text in self.joined_with(line).iter().map(Vec::as_slice).chain([line]) {
            let found = self.try_header(number, text, interpreter);
            if let Some((splitter, header)) = found.map_err(|fault| fault.at(name.at_line(number)))? {
                for (above, line) in &self.lines {
                    if resembles_reading(line, splitter.separator) {
                        let cause = format!("it looks like a reading, but the header is on line {number}");
                        chunk.reject(*above, Fault::bad_record(cause));
                    }
                }
                return Ok(Some(Layout::Table(Box::new(Table::new(splitter, header)))));
            }
        }
        self.lines.push((number, line.to_vec()));
        if self.lines.len() >= MAX_LINES { self.end(name).map(|()| None) } else { Ok(None) }
    }

    /// Ends the search, which has failed unless the file is blank.
    pub(super) fn end(&mut self, name: &FileName) -> Result<(), Fault> {
        let Some((first, line)) = self.lines.first() else { return Ok(()) };
        if self.lines.iter().any(|(_, line)| line.contains(&0)) {
            let fault = Fault::fatal("it is not text in UTF-8, or in UTF-16 with a byte order mark");
            return Err(fault.with_help("save it as CSV in UTF-8").at(&name.0));
        }
        Err(match self.near_miss.take() {
            Some(NearMiss { number, fault, .. }) => fault.at(name.at_line(number)),
            None => {
                Fault::fatal(format!("{} is no JSON object, and the file has no table header", excerpt(line)))
                    .with_help(
                        "start a table with a row such as id,time,position, or name its columns with \
                     --id-column, --time-column and --position-column",
                    )
                    .at(name.at_line(*first))
            }
        })
    }

    /// The line together with those before it, if it closes their quote: a column's name may have line breaks.
    fn joined_with(&self, line: &[u8]) -> Option<Vec<u8>> {
        let opening = self.lines.iter().rposition(|(_, line)| has_unpaired_quote(line))?;
        let parts: Vec<_> = self.lines[opening..].iter().map(|(_, line)| &line[..]).chain([line]).collect();
        has_unpaired_quote(line).then(|| parts.join(&b' ')).filter(|text| text.len() <= MAX_LINE_BYTES)
    }

    fn try_header(
        &mut self,
        number: u64,
        text: &[u8],
        interpreter: &Interpreter,
    ) -> Result<Option<(Splitter, Header)>, Fault> {
        for separator in self.separator.into_iter().chain(SEPARATORS) {
            let mut splitter = Splitter::new(separator);
            match splitter.split(text).map(|row| Header::new(&row, &interpreter.names)) {
                Some(Ok(header)) => return Ok(Some((splitter, header))),
                Some(Err(Unfit::Contested(fault))) => return Err(fault),
                Some(Err(Unfit::Incomplete { found, missing }))
                    if found > self.near_miss.as_ref().map_or(0, |miss| miss.columns_found) =>
                {
                    let fault = interpreter.names.missing(missing, &format!("the header {}", excerpt(text)));
                    self.near_miss = Some(NearMiss { number, columns_found: found, fault });
                }
                _ => {}
            }
        }
        Ok(None)
    }
}
