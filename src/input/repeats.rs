//! Keeps one missing flag from giving a million errors.

use std::collections::HashMap;

use tidemill::Fault;

use super::BadLine;

const MAX_REPORTS: u64 = 10;

/// Bad lines that have the same remedy, by their help. Help never quotes the file, so there are few.
#[derive(Default)]
pub(super) struct Repeats(HashMap<String, Repeat>);

struct Repeat {
    first_line: u64,
    last_line: u64,
    count: u64,
}

impl Repeats {
    /// Leaves the help with the first of its lines, and removes those that are only to be counted.
    pub(super) fn thin_out(&mut self, bad_lines: &mut Vec<BadLine>) {
        bad_lines.retain_mut(|BadLine { number, fault }| {
            let Some(help) = fault.help() else { return true };
            let Some(repeat) = self.0.get_mut(help) else {
                self.0.insert(help.to_owned(), Repeat { first_line: *number, last_line: *number, count: 1 });
                return true;
            };
            (repeat.last_line, repeat.count) = (*number, repeat.count + 1);
            let is_reported = repeat.count <= MAX_REPORTS;
            if is_reported {
                *fault = Fault::bad_record(fault.to_string());
            }
            is_reported
        });
    }

    /// One report for each remedy whose lines were not all reported.
    pub(super) fn left_out(&mut self) -> impl Iterator<Item = BadLine> {
        self.0.drain().filter(|(_, repeat)| repeat.count > MAX_REPORTS).map(|(help, repeat)| {
            let Repeat { first_line, last_line, count } = repeat;
            let cause = format!("this is the last of {count} lines that were skipped like line {first_line}");
            BadLine { number: last_line, fault: Fault::bad_record(cause).with_help(help) }
        })
    }
}
