use std::rc::Rc;

use tidemill_api::Fault;

use super::envelope;
use super::latest::Latest;
use super::pack::Packer;
use super::routes::Routes;
use crate::dead_letter;
use crate::job::{Job, Totals};
use crate::log::{Batch, LogError, Member, Origin, Record, TopicInfo};
use crate::topology::TopicId;

/// Output that has not been handed to the log, so that a failing record's share can be taken back.
pub(crate) struct Outbox {
    by_topic: Vec<Batch>,
    /// By topic too, unless updates are not coalesced.
    latest: Vec<Latest>,
    /// By topic too: if it is a repartition topic, the lane of the task whose turn it is.
    lanes: Vec<Option<u16>>,
    pub(crate) routes: Routes,
    packer: Packer,
    /// Where each output of the current record is.
    staged: Vec<Place>,
    bytes: usize,
    /// What the open transaction holds.
    pub(crate) tally: Totals,
}

/// Whether a record may give way to a later one.
#[derive(Clone, Copy)]
pub(crate) enum Delivery {
    Each,
    /// To the next of its key in the same commit. If the key had no row and that is a tombstone, both go.
    Latest {
        is_insert: bool,
    },
}

enum Place {
    Batch(TopicId),
    Latest(TopicId),
    Routes,
}

/// Enough to spread the cost of a hand-over, and little enough to stay in the processor's cache.
const FULL_BYTES: usize = 256 << 10;

impl Outbox {
    pub(crate) fn new(job: &Job) -> Self {
        let coalesced = if job.settings.coalesce_updates { job.topics.len() } else { 0 };
        Self {
            by_topic: vec![Batch::default(); job.topics.len()],
            latest: (0..coalesced).map(|_| Latest::default()).collect(),
            lanes: vec![None; job.topics.len()],
            routes: Routes::default(),
            packer: Packer::default(),
            staged: Vec::new(),
            bytes: 0,
            tally: Totals::default(),
        }
    }

    pub(super) fn begin_turn(&mut self, lanes: &[(TopicId, u16)]) {
        lanes.iter().for_each(|&(topic, lane)| self.lanes[topic.0] = Some(lane));
    }

    #[inline]
    pub(crate) fn begin_record(&mut self) {
        self.staged.clear();
    }

    #[inline]
    pub(crate) fn stage(
        &mut self,
        topic: TopicId,
        info: &TopicInfo,
        record: &Record<'_>,
    ) -> Result<(), Fault> {
        self.deliver(topic, info, record, Delivery::Each)
    }

    #[inline]
    pub(crate) fn deliver(
        &mut self,
        topic: TopicId,
        info: &TopicInfo,
        record: &Record<'_>,
        delivery: Delivery,
    ) -> Result<(), Fault> {
        info.admit(record)?;
        match (delivery, self.latest.get_mut(topic.0)) {
            (Delivery::Latest { is_insert }, Some(latest)) if record.key.is_some() => {
                latest.push(record, is_insert);
                self.staged.push(Place::Latest(topic));
            }
            _ => {
                match self.lanes.get(topic.0).copied().flatten() {
                    Some(lane) => self.by_topic[topic.0].push_prefixed(&envelope::seal(lane, record), record),
                    None => self.by_topic[topic.0].push(record),
                }
                self.staged.push(Place::Batch(topic));
            }
        }
        self.bytes += record.size();
        Ok(())
    }

    /// Stages a record for a topic that [`Routes::find`] has given.
    pub(crate) fn route(&mut self, topic: Rc<TopicInfo>, record: &Record<'_>) -> Result<(), Fault> {
        topic.admit(record)?;
        self.routes.push(topic, record);
        self.staged.push(Place::Routes);
        self.bytes += record.size();
        Ok(())
    }

    /// It is a fatal fault if the record cannot become one.
    #[cold]
    pub(crate) fn dead_letter(
        &mut self,
        job: &Job,
        record: &Record<'_>,
        origin: Origin<&str>,
        fault: &Fault,
    ) -> Result<(), Fault> {
        let topic = &job.topics[job.dead_letters.0];
        let headers = dead_letter::headers(record.headers, origin, fault);
        let letter =
            Record { partition: topic.route(None, origin.partition), headers: headers.view(), ..*record };
        self.stage(job.dead_letters, topic, &letter).map_err(|refusal| {
            let fatal = Fault::fatal(format!("{fault}; and it cannot become a dead letter: {refusal}"));
            refusal.help().into_iter().fold(fatal, Fault::with_help)
        })?;
        let describe = || format!("{origin}: {}", dead_letter::shorten(&fault.to_string()));
        self.tally.recent_failure.get_or_insert_with(describe);
        Ok(())
    }

    /// How many outputs the current record has.
    #[inline]
    pub(crate) fn staged(&self) -> usize {
        self.staged.len()
    }

    /// Takes back all but the first so many outputs of the current record.
    pub(crate) fn undo_to(&mut self, staged: usize) {
        for place in self.staged.drain(staged..) {
            match place {
                Place::Batch(topic) => self.by_topic[topic.0].pop(),
                Place::Latest(topic) => self.latest[topic.0].pop(),
                Place::Routes => self.routes.pop(),
            }
        }
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.bytes >= FULL_BYTES
    }

    /// Sends all but the updates that may yet be replaced.
    pub(crate) fn send(&mut self, job: &Job, member: &mut dyn Member) -> Result<(), LogError> {
        self.send_with(job, member, Latest::is_full)
    }

    /// Sends everything, for a commit.
    pub(crate) fn flush(&mut self, job: &Job, member: &mut dyn Member) -> Result<(), LogError> {
        self.routes.end_transaction();
        self.send_with(job, member, |_| true)
    }

    fn send_with(
        &mut self,
        job: &Job,
        member: &mut dyn Member,
        goes: fn(&Latest) -> bool,
    ) -> Result<(), LogError> {
        self.tally.dead_letters += self.by_topic[job.dead_letters.0].len() as u64;
        (self.bytes, _) = (0, self.staged.clear());
        for (latest, batch) in self.latest.iter_mut().zip(&mut self.by_topic) {
            latest.absorb();
            if goes(latest) {
                latest.drain(batch);
            }
        }
        let topics = job.topics.iter().zip(&self.lanes).zip(&mut self.by_topic);
        for ((topic, lane), batch) in topics.filter(|(_, batch)| !batch.is_empty()) {
            member.send(&topic.name, if lane.is_some() { self.packer.pack(batch) } else { batch })?;
            batch.clear();
        }
        self.routes.send(member)
    }
}
