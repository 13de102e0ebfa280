//! Keeps one missing flag from giving the same help a million times.

use std::collections::HashMap;

use tidemill::Fault;

use super::BadLine;

/// After more lines than this, the help has scrolled away.
const SCREENFUL: u64 = 10;

/// Bad lines that have the same remedy, by their help. Help never quotes the file, so there are few.
#[derive(Default)]
pub(super) struct Repeats(HashMap<String, Repeat>);

struct Repeat {
    first_line: u64,
    last_line: u64,
    count: u64,
}

impl Repeats {
    /// Leaves the help with the first of its lines alone.
    pub(super) fn thin_out(&mut self, bad_lines: &mut [BadLine]) {
        for BadLine { number, fault } in bad_lines {
            let Some(help) = fault.help() else { continue };
            if let Some(repeat) = self.0.get_mut(help) {
                (repeat.last_line, repeat.count) = (*number, repeat.count + 1);
                *fault = Fault::bad_record(fault.to_string());
            } else {
                self.0.insert(help.to_owned(), Repeat { first_line: *number, last_line: *number, count: 1 });
            }
        }
    }

    /// A closing report for each remedy that fits many lines.
    pub(super) fn reminders(&mut self) -> impl Iterator<Item = BadLine> {
        self.0.drain().filter(|(_, repeat)| repeat.count > SCREENFUL).map(|(help, repeat)| {
            let Repeat { first_line, last_line, count } = repeat;
            let cause = format!("this is the last of {count} lines that were skipped like line {first_line}");
            BadLine { number: last_line, fault: Fault::bad_record(cause).with_help(help) }
        })
    }
}
