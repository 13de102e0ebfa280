//! The way of one record through a task, and what becomes of it when it fails.

use tidemill_api::FaultKind;

use super::input::Input;
use super::scope::Scope;
use super::{Agenda, Desk};
use crate::Error;
use crate::job::format_check::{self, Proof};
use crate::job::{Job, Times};
use crate::log::{Origin, Record};
use crate::operators::split_origin;
use crate::state::Stores;

/// Processes the input's head. If that must wait, it stays the head and the reason is returned.
#[inline]
pub(super) fn process(
    job: &Job,
    (input, lane): (&mut Input, usize),
    (stores, agenda): (&mut Stores, &mut Agenda),
    desk: &mut Desk,
) -> Result<Option<String>, Error> {
    if !input.format_trusted
        && let Some(reason) = check_format(job, input)?
    {
        return Ok(Some(reason));
    }
    let Some(mut record) = input.intake.head(lane) else { return Ok(None) };
    let (position, offset) = (record.offset, input.intake.offset_of(record.offset));
    let read_at = Origin { topic: &*input.at.topic, partition: record.partition, offset };
    let origin =
        if input.forwards.is_some() { split_origin(&mut record).unwrap_or(read_at) } else { read_at };

    let (Desk { encoder, outbox }, Record { time, headers, .. }, before) = (desk, record, agenda.times);
    let mut scope = Scope { record, origin, time, headers, job, agenda, stores, encoder, outbox };
    scope.begin();
    let result = input.source.push(&mut scope);
    let (mut set_aside, just_before) = (scope.agenda.set_aside.take(), scope.agenda.times.stream.minus(1));
    if scope.agenda.postpones_record && just_before > before.stream {
        scope.undo(Times { stream: just_before, ..before });
        return Ok(None);
    }
    let stop = |fault| Error::Record { origin: origin.into_owned(), fault };
    if let Err(fault) = result {
        scope.undo(before);
        match fault.kind() {
            FaultKind::BadRecord => set_aside = Some(fault),
            FaultKind::Passing => return Ok(Some(format!("{origin}: {fault}"))),
            FaultKind::Fatal => return Err(stop(fault)),
        }
    }
    if let Some(why) = set_aside
        && let Err(fault) = scope.outbox.dead_letter(job, &record, origin, &why)
    {
        scope.undo(before);
        return Err(stop(fault));
    }
    if let Some(external) = input.forwards.filter(|_| origin.partition == input.at.partition) {
        agenda.detours[external.0].come_back(origin.offset);
    }
    input.intake.advance(lane, position);
    outbox.tally.records += 1;
    Ok(None)
}

/// Until a record of the input has decoded, one that does not may mean that the format is set wrongly.
#[cold]
fn check_format(job: &Job, input: &mut Input) -> Result<Option<String>, Error> {
    let Some(record) = input.intake.head(0) else { return Ok(None) };
    match input.source.check(&input.at.topic, &record) {
        // A tombstone decodes in every format.
        Ok(()) if record.value.is_none_or(<[u8]>::is_empty) => return Ok(None),
        Ok(()) => {}
        Err(fault) if fault.kind() != FaultKind::BadRecord || !job.settings.check_formats => return Ok(None),
        Err(_) => {
            if let Some(reason) = format_check::survey(job, input.id)? {
                return Ok(Some(reason));
            }
        }
    }
    input.proof = Proof::new(input.source.format());
    input.format_trusted = true;
    Ok(None)
}
