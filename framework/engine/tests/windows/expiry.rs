//! Closed windows leave the changelog, the disk and the cache.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tidemill_api::{Codec, Decoding, Encoding, Fault};
use tidemill_engine::log::{Log, MemoryLog, TopicInfo};
use tidemill_engine::{Error, Extent, Job, JobSettings, SystemClock, TopicReader, TopicWriter};

use super::*;

/// How many keys of a changelog have a value.
fn live_keys(log: &MemoryLog, store: &str) -> usize {
    let (topic, mut keys) = (format!("app-{store}-changelog"), BTreeMap::new());
    if log.describe(&[&topic]).unwrap()[0].is_some() {
        let reader = TopicReader::open(log, &topic, Extent::Existing).unwrap();
        reader
            .for_each(|record| {
                keys.insert(record.key.unwrap().to_vec(), record.value.is_some());
                Ok::<_, Error>(())
            })
            .unwrap();
    }
    keys.into_values().filter(|&is_live| is_live).count()
}

#[test]
fn windows_that_have_gone_to_disk_leave_it_and_the_changelog_when_they_close() {
    const KEYS: usize = 3000;
    for (kind, wants_finals) in KINDS.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let (log, directory) = (MemoryLog::default(), tempfile::tempdir().unwrap());
        log.create(&[TopicInfo::new("in", 1), TopicInfo::new("out", 1)]).unwrap();
        // Gives the number of keys in the changelogs and on disk.
        let run = |keys: usize, time| {
            let mut writer = TopicWriter::open(&log, &texts("in")).unwrap();
            (0..keys).for_each(|key| writer.send(&key.to_string(), &"x".into(), RecordTime(time)).unwrap());
            writer.flush().unwrap();

            let app = Topology::new();
            let windows = kind.concatenate(app.stream(&texts("in")).group_by_key(), ms(0), None);
            match wants_finals {
                true => windows.on_close().select_key(|at, _| label(at)).to(&texts("out")),
                false => windows.updates().to_stream().select_key(|at, _| label(at)).to(&rows("out")),
            }
            let mut settings = JobSettings::new("app");
            (settings.stop_at_end, settings.state_dir, settings.memory) =
                (true, Some(directory.path().into()), 100_000);
            let job = Job::prepare(app, settings, Arc::new(log.clone()), Arc::new(SystemClock)).unwrap();
            job.run("one", &AtomicBool::new(false)).unwrap();
            (
                live_keys(&log, "joined") + live_keys(&log, "joined-closings"),
                job.audit_state().unwrap() as usize,
            )
        };
        // Each store's clock takes a key too.
        let stores = if matches!(kind, Kind::Sliding | Kind::Sessions) { 2 } else { 1 };
        assert_eq!(run(KEYS, 1), (stores * (KEYS + 1), stores * (KEYS + 1)), "{kind:?}");
        let open = if kind == Kind::Hopping { 2 } else { 1 };
        assert_eq!(run(1, 1002), (stores * (open + 1), stores * (open + 1)), "{kind:?}");
    }
}

/// Writes nothing, and reads a share of one value, whose count of owners then says how many aggregates exist.
struct Shares(Arc<()>);

impl Codec for Shares {
    type Item = Arc<()>;

    fn format(&self) -> &str {
        "shares"
    }

    fn decode(&self, _: &[u8], _: &Decoding<'_>) -> Result<Arc<()>, Fault> {
        Ok(self.0.clone())
    }

    fn encode(&self, _: &Arc<()>, _: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        Ok(())
    }
}

#[test]
fn closed_windows_leave_the_cache() {
    let (app, whole) = (Topology::new(), Arc::new(()));
    let grouped = app.stream(&Topic::new("in", Utf8, Shares(whole.clone()))).group_by_key();
    drop(grouped.clone().window(Hopping::of(ms(10), ms(5))).reduce("hopping", |first, _| first));
    drop(grouped.clone().window(Sliding::of(ms(10))).reduce("sliding", |first, _| first));
    drop(grouped.sessions(Sessions::with_gap(ms(10))).reduce("sessions", |first, _| first));
    let mut driver = TestDriver::new(app).unwrap();
    let without_windows = Arc::strong_count(&whole);
    (0..200).for_each(|step| send(&mut driver, &[("a", "", step * 100 + 50)]));
    assert_eq!(Arc::strong_count(&whole) - without_windows, 2 + 1 + 1);
}
