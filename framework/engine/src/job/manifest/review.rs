//! Decides at the start whether a topology may take over what is stored.

use super::change::{Change, moved_anchors, subject};
use super::content::has_content;
use super::{Entry, Manifest, ManifestWatch};
use crate::Error;
use crate::job::plan::Plan;
use crate::job::topics::Survey;
use crate::log::{Log, Offset, RecordTime, TopicInfo};
use crate::topology::{Graph, TopicId, TopicKind, TopicNode};

const STOP_FIRST: &str = "stop every instance before starting this version; one that has crashed counts until its session has timed out";

/// A topology that has been found to fit what is stored.
pub(in crate::job) struct Review {
    stored: Option<Manifest>,
    wanted: Manifest,
    /// What the log holds once this version runs.
    next: Manifest,
    /// Where the manifest's topic ended before it was read.
    read_to: Offset,
}

#[derive(Default)]
struct Findings {
    problems: Vec<String>,
    remedies: Vec<String>,
    /// Changes that are safe only if no other version runs.
    need_a_stop: Vec<String>,
}

impl Review {
    /// Refuses a topology that would orphan or misread what is stored, with all that stands in its way.
    pub(in crate::job) fn of(
        (graph, plans): (&Graph, &[Plan]),
        (survey, topic): (&Survey, TopicId),
        application_id: &str,
        log: &dyn Log,
    ) -> Result<Self, Error> {
        if let Some(used) = graph.retired.iter().find(|retired| graph.topics.contains(retired)) {
            return Err(Error::Topology(format!("{} is both used and retired", subject(used))));
        }
        let wanted = Manifest::wanted_by(graph, plans, application_id);
        let mut review = Self { stored: None, next: wanted.clone(), wanted, read_to: Offset(0) };
        let all = review.next.stores.values_mut().chain(review.next.repartitions.values_mut());
        all.for_each(|entry| entry.earlier.clear());
        let Some(info) = &survey.found[topic.0] else { return Ok(review) };
        review.read_to = log.offsets(&Vec::from_iter(info.all_partitions()))?[0].end;
        let Some(stored) = Manifest::read(info, log)? else { return Ok(review) };

        let mut findings = Findings::default();
        for (topic, before) in stored.entries() {
            let full_name = topic.full_name(application_id);
            let found = match survey.names.iter().position(|name| *name == full_name) {
                Some(index) => survey.found[index].clone(),
                None => log.describe(&[&full_name])?.pop().flatten(),
            };
            let now = review.wanted.get(&topic);
            let next = match found {
                None if topic.kind == TopicKind::Changelog && now.is_some() && !before.retired => {
                    findings.refuse(
                        format!(
                            "the state of {} is gone: its changelog {full_name} no longer exists",
                            subject(&topic)
                        ),
                        format!("to go on with empty state, delete the topic {} too", info.name),
                    );
                    None
                }
                None => None,
                Some(_) if now.is_none() && (before.retired || graph.retired.contains(&topic)) => {
                    if !before.retired && topic.kind == TopicKind::Repartition {
                        findings.need_a_stop.push(format!("{} is retired", subject(&topic)));
                    }
                    Some(Entry { retired: true, ..before.clone() })
                }
                Some(found) => match Change::find(&stored, before, now) {
                    changes if changes.is_empty() => now.map(|now| findings.carry_over(&topic, before, now)),
                    changes => {
                        findings.weigh(&topic, &found, &changes, has_content(topic.kind, &found, log)?);
                        None
                    }
                },
            };
            next.into_iter().for_each(|entry| review.next.insert(topic.clone(), entry));
        }
        findings.need_a_stop.extend(moved_anchors(&stored, &review.wanted));
        findings.conclude(log)?;
        Ok(Self { stored: Some(stored), ..review })
    }

    /// Names the formats of a store's bytes, in words that an upgrade does not change.
    pub(in crate::job) fn first_formats(&self, store: &str) -> String {
        let entry = &self.next.stores[store];
        format!("{} {}", entry.key, entry.earlier.first().unwrap_or(&entry.value))
    }

    /// Records this version, if it is new. It must not have written anything else yet.
    pub(in crate::job) fn adopt(
        &self,
        topic: &TopicInfo,
        log: &dyn Log,
        time: RecordTime,
    ) -> Result<ManifestWatch, Error> {
        let is_new = self.stored.as_ref() != Some(&self.next);
        if is_new {
            self.next.write(topic, log, time)?;
        }
        // If another version has written meanwhile, the topic ends further on.
        Ok(ManifestWatch::new(self.wanted.clone(), topic.clone(), Offset(self.read_to.0 + u64::from(is_new))))
    }
}

impl Findings {
    fn refuse(&mut self, problem: String, remedy: String) {
        self.problems.push(problem);
        if !self.remedies.contains(&remedy) {
            self.remedies.push(remedy);
        }
    }

    /// The entry of something that can be read on, in all the formats that it may hold.
    fn carry_over(&mut self, topic: &TopicNode, before: &Entry, now: &Entry) -> Entry {
        // A store changes hands only when a task opens, which notices a later version. Records come at any time.
        if topic.kind == TopicKind::Repartition && before.value != now.value {
            self.need_a_stop.push(format!("{} is upgraded to {}", subject(topic), now.value));
        }
        let earlier = before.value_formats().filter(|held| **held != now.value).cloned().collect();
        Entry { earlier, ..now.clone() }
    }

    fn weigh(&mut self, topic: &TopicNode, found: &TopicInfo, changes: &[Change], has_content: bool) {
        for change in changes {
            let problem = format!("{} {}", subject(topic), change.describe());
            let stake = if topic.kind == TopicKind::Changelog { "state" } else { "unread records" };
            match has_content {
                true => {
                    self.refuse(format!("{problem}, and it has {stake}"), change.remedy(topic, &found.name))
                }
                false => self.need_a_stop.push(problem),
            }
        }
    }

    fn conclude(mut self, log: &dyn Log) -> Result<(), Error> {
        if !self.need_a_stop.is_empty() && log.has_members()? {
            for problem in std::mem::take(&mut self.need_a_stop) {
                self.refuse(format!("{problem}, while other instances are running"), STOP_FIRST.into());
            }
        }
        let join = |lines: &[String]| match lines {
            [only] => only.clone(),
            several => several.iter().map(|line| format!("\n  - {line}")).collect(),
        };
        match self.problems.len() {
            0 => Ok(()),
            1 => Err(Error::mismatch(join(&self.problems), join(&self.remedies))),
            _ => Err(Error::mismatch(
                format!("this version does not fit what the job has stored:{}", join(&self.problems)),
                join(&self.remedies),
            )),
        }
    }
}
