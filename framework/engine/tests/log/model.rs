//! Random work with reopenings and abandoned drafts, against plain vectors.

use std::time::Duration;

use fastrand::Rng;
use tidemill_engine::log::DiskLog;

use super::*;

const TOMBSTONE_MILLIS: i64 = 10;

#[derive(Clone, Default)]
struct Expected {
    rows: Vec<Row>,
    start: usize,
    checkpoint: Option<Checkpoint>,
}

fn partitions() -> [TopicPartition; 4] {
    [at("plain", 0), at("plain", 1), at("table", 0), at("table", 1)]
}

fn random_rows(random: &mut Rng, time: i64) -> Vec<Row> {
    let (count, keys) = (random.choice([1, 20, 2500]).unwrap(), random.choice([3, 6000]).unwrap());
    let mut random_row = |_| {
        let value = vec![random.u8(..); random.usize(..40)];
        row(time, random.u32(..keys), (random.u8(..5) > 0).then_some(&value))
    };
    (0..count).map(&mut random_row).collect()
}

fn check(log: &dyn Log, model: &[Expected; 4], now: i64) {
    for (at, Expected { rows, start, checkpoint }) in partitions().iter().zip(model) {
        assert_eq!(held(log, at), *start as u64..rows.len() as u64, "{at}");
        assert_eq!(&log.checkpoints(std::slice::from_ref(at)).unwrap()[0], checkpoint, "{at}");
        let found = read(log, at);
        assert!(found.iter().all(|(&offset, row)| *row == rows[offset as usize]), "{at}");
        if &*at.topic == "plain" {
            assert_eq!(found.len(), rows.len() - start, "{at}");
            continue;
        }
        let replayed: BTreeMap<_, _> = found.values().map(|row| (&row.key, row)).collect();
        for (key, latest) in rows[*start..].iter().map(|row| (&row.key, row)).collect::<BTreeMap<_, _>>() {
            let may_be_gone = latest.value.is_none() && latest.time < now - TOMBSTONE_MILLIS;
            assert!(replayed.get(key).map_or(may_be_gone, |row| *row == latest), "{at}, key {key}");
        }
    }
}

fn run(seed: u64) {
    println!("seed {seed}");
    let (mut random, place) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let tombstone_retention = Duration::from_millis(TOMBSTONE_MILLIS as u64);
    let topics = [TopicInfo::new("plain", 2), TopicInfo { tombstone_retention, ..compacted("table", 2) }];
    DiskLog::open(&place, MEMORY).unwrap().create(&topics).unwrap();

    let (mut kept, mut now) = (<[Expected; 4]>::default(), 0);
    for _ in 0..10 {
        let (mut model, mut is_draft) = (kept.clone(), random.bool());
        let log =
            if is_draft { DiskLog::draft(&place, MEMORY) } else { DiskLog::open(&place, MEMORY) }.unwrap();
        check(&log, &model, now);
        let mut member = join(&log, "m");
        for _ in 0..random.usize(..25) {
            now += 1;
            let picks = [(); 2].map(|()| random.usize(..4));
            let (at, expected) = (&partitions()[picks[0]], &mut model[picks[0]]);
            match random.u8(..12) {
                0 => {
                    expected.start = random.usize(expected.start..=expected.rows.len());
                    log.trim(&[(at.clone(), Offset(expected.start as u64))]).unwrap();
                }
                1 => {
                    member.send(&at.topic, &batch(at, &random_rows(&mut random, now))).unwrap();
                    member.abort();
                }
                2..5 => {
                    let rows = random_rows(&mut random, now);
                    write(&log, at, &rows);
                    expected.rows.extend(rows);
                }
                _ => {
                    expected.checkpoint = Some(checkpoint(now as u64));
                    for pick in picks {
                        let (to, rows) = (&partitions()[pick], random_rows(&mut random, now));
                        member.send(&to.topic, &batch(to, &rows)).unwrap();
                        model[pick].rows.extend(rows);
                    }
                    member.commit(&[(at.clone(), checkpoint(now as u64))]).unwrap();
                }
            }
            if random.u8(..15) == 0 {
                log.keep().unwrap();
                is_draft = false;
            }
        }
        check(&log, &model, now);
        if !is_draft {
            kept = model;
        }
    }
    check(&DiskLog::open(&place, MEMORY).unwrap(), &kept, now);
}

#[test]
fn the_log_agrees_with_a_model_across_reopenings() {
    let first = std::env::var("TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    (first..first + 3).for_each(run);
}
