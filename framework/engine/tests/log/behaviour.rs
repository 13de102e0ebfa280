//! What holds wherever the records are.

use std::sync::Arc;
use std::time::Duration;

use tidemill_api::{Header, HeadersBuf};
use tidemill_engine::ManualClock;
use tidemill_engine::log::{DiskLog, MemoryLog, Retention};

use super::*;

fn on_each_log(test: impl Fn(&dyn Log, &ManualClock)) {
    let (place, clocks) = (tempfile::tempdir().unwrap(), [(); 3].map(|()| Arc::new(ManualClock::default())));
    let [memory, disk, draft] = clocks;
    println!("in memory");
    test(&MemoryLog::default().with_clock(memory.clone()), &memory);
    println!("on disk");
    test(&DiskLog::open(place.path().join("a"), MEMORY).unwrap().with_clock(disk.clone()), &disk);
    println!("in a draft");
    test(&DiskLog::draft(place.path().join("b"), MEMORY).unwrap().with_clock(draft.clone()), &draft);
}

#[test]
fn null_empty_and_long_fields_and_headers_come_back_as_written() {
    on_each_log(|log, _| {
        let (long, mut headers) = (vec![9; 200_000], HeadersBuf::default());
        headers.extend([Header { name: b"", value: None }, Header { name: b"\xff", value: Some(b"") }]);
        let fields = [None, Some(&[][..]), Some(&long[..])];
        let mut records = Batch::default();
        for (offset, (key, value)) in
            (0..).zip(fields.iter().flat_map(|&key| fields.map(|value| (key, value))))
        {
            let (partition, offset, time) = (Partition(1), Offset(offset), RecordTime(i64::MIN));
            records.push(&Record { partition, offset, time, key, value, headers: headers.view() });
        }
        log.create(&[TopicInfo::new("t", 2)]).unwrap();
        let mut writer = log.writer(&[]).unwrap();
        writer.send("t", &records).unwrap();
        writer.flush().unwrap();
        assert!(read_batch(log, &at("t", 1)).iter().eq(records.iter()));
        assert_eq!(held(log, &at("t", 0)), 0..0);
    });
}

#[test]
fn the_log_chooses_each_topic_an_id_once() {
    on_each_log(|log, _| {
        let wishing = |name| TopicInfo { id: "mine".into(), ..TopicInfo::new(name, 1) };
        let ids = || {
            log.describe(&["a", "b"]).unwrap().into_iter().map(|info| info.unwrap().id).collect::<Vec<_>>()
        };
        log.create(&[wishing("a"), wishing("b")]).unwrap();
        let first = ids();
        log.create(&[wishing("a")]).unwrap();
        assert_eq!(ids(), first);
        assert_ne!(first[0], first[1]);
    });
}

#[test]
fn a_transaction_shows_whole_at_its_commit_or_never() {
    on_each_log(|log, _| {
        let (a, b) = (at("a", 0), at("b", 0));
        log.create(&[TopicInfo::new("a", 1), TopicInfo::new("b", 1)]).unwrap();
        let seen =
            || (held(log, &a).end, held(log, &b).end, log.checkpoints(&[at("a", 0)]).unwrap().remove(0));
        let fill = |member: &mut dyn Member| {
            member.send("a", &batch(&a, &numbered(0..3000))).unwrap();
            member.send("b", &batch(&b, &numbered(0..1))).unwrap();
        };
        let (mut fenced, mut member) = (join(log, "m"), join(log, "m"));
        fill(&mut *fenced);
        assert!(fenced.commit(&[(a.clone(), checkpoint(1))]).is_err());
        fill(&mut *member);
        member.abort();
        fill(&mut *member);
        assert!(member.commit(&[(at("a", 5), checkpoint(2))]).is_err());
        member.abort();
        fill(&mut *member);
        assert_eq!(seen(), (0, 0, None));
        member.commit(&[(a.clone(), checkpoint(3))]).unwrap();
        assert_eq!(seen(), (3000, 1, Some(checkpoint(3))));
    });
}

#[test]
fn a_reader_that_trimming_has_overtaken_is_told() {
    on_each_log(|log, _| {
        let t = at("t", 0);
        log.create(&[TopicInfo::new("t", 1)]).unwrap();
        write(log, &t, &numbered(0..3000));
        let mut cursor = log.reader(1, MEMORY).unwrap().open(&t, Offset(1499)).unwrap();
        log.trim(&[(t.clone(), Offset(1500))]).unwrap();
        assert!(read(log, &t).into_values().eq(numbered(1500..3000)));
        let error = cursor.read(&mut Batch::default()).unwrap_err();
        assert_eq!(error.to_string(), "t partition 0 does not hold offset 1499");
    });
}

#[test]
fn compaction_bounds_the_records_and_moves_no_offset() {
    on_each_log(|log, _| {
        let t = at("t", 0);
        log.create(&[compacted("t", 1)]).unwrap();
        let rows: Vec<_> = (0..100_000).map(|number| row(number, number % 5000, Some(b"value"))).collect();
        rows.chunks(1000).for_each(|rows| write(log, &t, rows));
        let left = read(log, &t);
        assert_eq!(held(log, &t), 0..100_000);
        assert!(left.len() < 15_000, "{}", left.len());
        assert!(left.iter().all(|(&offset, row)| *row == rows[offset as usize]));
        assert_eq!(left.range(95_000..).count(), 5000);
    });
}

#[test]
fn a_tombstone_stays_until_the_records_behind_it_are_later_by_its_retention() {
    on_each_log(|log, _| {
        let t = at("t", 0);
        log.create(&[TopicInfo { tombstone_retention: Duration::from_secs(1), ..compacted("t", 1) }])
            .unwrap();
        write(log, &t, &[row(0, "gone", Some(b"1")), row(500, "gone", None)]);
        let left_at = |time| {
            (0..5).for_each(|_| write(log, &t, &vec![row(time, "busy", Some(&[0; 100])); 1000]));
            read(log, &t).into_iter().filter(|(_, row)| row.key == "gone").collect::<Vec<_>>()
        };
        assert_eq!(left_at(1500), [(1, row(500, "gone", None))]);
        assert_eq!(left_at(1501), []);
    });
}

#[test]
fn retention_by_size_keeps_the_newest_records_and_only_where_it_is_set() {
    on_each_log(|log, _| {
        let retention = Retention::Limited { age: None, bytes: Some(100_000) };
        log.create(&[TopicInfo { retention, ..TopicInfo::new("small", 1) }, TopicInfo::new("all", 1)])
            .unwrap();
        for rows in numbered(0..5000).chunks(100) {
            write(log, &at("small", 0), rows);
            write(log, &at("all", 0), rows);
        }
        assert!(read(log, &at("small", 0)).into_values().eq(numbered(4000..5000)));
        assert_eq!(held(log, &at("all", 0)), 0..5000);
    });
}

#[test]
fn retention_by_age_goes_by_the_clock() {
    on_each_log(|log, clock| {
        let (t, retention) =
            (at("t", 0), Retention::Limited { age: Some(Duration::from_secs(1)), bytes: None });
        log.create(&[TopicInfo { retention, ..TopicInfo::new("t", 1) }]).unwrap();
        numbered(0..300).chunks(100).for_each(|rows| write(log, &t, rows));
        assert_eq!(held(log, &t), 0..300);
        clock.advance(Duration::from_millis(1199));
        write(log, &t, &numbered(300..301));
        assert_eq!(held(log, &t), 100..301);
    });
}
