//! The way of one record through a task, and what becomes of it when it fails.

use tidemill_api::{Fault, FaultKind};

use super::Desk;
use super::input::Input;
use super::scope::Scope;
use crate::job::Job;
use crate::job::format_check::{self, Proof};
use crate::log::{Origin, Record};
use crate::operators::split_origin;
use crate::state::Stores;
use crate::{Error, dead_letter};

/// Processes the input's head. If that must wait, it stays the head and the reason is returned.
#[inline]
pub(super) fn process(
    job: &Job,
    input: &mut Input,
    stores: &mut Stores,
    desk: &mut Desk,
) -> Result<Option<String>, Error> {
    if !input.format_trusted
        && let Some(reason) = check_format(job, input)?
    {
        return Ok(Some(reason));
    }
    let Some(mut record) = input.feed.head() else { return Ok(None) };
    let offset = record.offset;
    let read_at = Origin { topic: &*input.feed.at.topic, partition: record.partition, offset };
    let origin = if input.forwarded { split_origin(&mut record).unwrap_or(read_at) } else { read_at };

    stores.begin_record();
    desk.outbox.begin_record();
    let (encoder, outbox) = (&mut desk.encoder, &mut desk.outbox);
    let mut scope = Scope { record, origin, topics: &job.topics, stores, encoder, outbox };
    if let Err(fault) = input.source.push(&mut scope) {
        stores.undo_record();
        desk.outbox.undo_record();
        match fault.kind() {
            FaultKind::BadRecord => set_aside(job, &record, origin, &fault, desk)?,
            FaultKind::Passing => return Ok(Some(format!("{origin}: {fault}"))),
            FaultKind::Fatal => return Err(Error::Record { origin: origin.into_owned(), fault }),
        }
    }
    input.feed.advance(offset);
    desk.tally.records += 1;
    Ok(None)
}

/// Until a record of the input has decoded, one that does not may mean that the format is set wrongly.
#[cold]
fn check_format(job: &Job, input: &mut Input) -> Result<Option<String>, Error> {
    let Some(record) = input.feed.head() else { return Ok(None) };
    match input.source.check(&input.feed.at.topic, &record) {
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

#[cold]
fn set_aside(
    job: &Job,
    record: &Record<'_>,
    origin: Origin<&str>,
    fault: &Fault,
    desk: &mut Desk,
) -> Result<(), Error> {
    let topic = &job.topics[job.dead_letters.0];
    let headers = dead_letter::headers(record.headers, origin, fault);
    let letter =
        Record { partition: topic.route(None, origin.partition), headers: headers.view(), ..*record };
    desk.outbox.stage(job.dead_letters, topic, &letter).map_err(|refusal| Error::Record {
        origin: origin.into_owned(),
        fault: refusal.at(format!("{fault}; and it cannot become a dead letter")),
    })?;
    desk.tally.dead_letters += 1;
    let describe = || format!("{origin}: {}", dead_letter::shorten(&fault.to_string()));
    desk.tally.recent_failure.get_or_insert_with(describe);
    Ok(())
}
