//! A process that commits until it is killed, or until it can write no more.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use tidemill_engine::log::DiskLog;

use super::*;

/// Turns the test into the process that commits, in this directory.
const CHILD: &str = "TIDEMILL_TEST_LOG";
const ROWS: i64 = 300;

fn commit_until_stopped(path: &Path) {
    let log = DiskLog::open(path, MEMORY).unwrap();
    log.create(&[TopicInfo::new("plain", 1), compacted("table", 1)]).unwrap();
    let (mut member, plain, table) = (join(&log, "m"), at("plain", 0), at("table", 0));
    for round in held(&log, &plain).end as i64.. {
        let rows: Vec<_> = (0..ROWS).map(|key| row(round, key, Some(&[0; 100]))).collect();
        member.send("plain", &batch(&plain, &numbered(round..round + 1))).unwrap();
        member.send("table", &batch(&table, &rows)).unwrap();
        if let Err(error) = member.commit(&[(plain.clone(), checkpoint(round as u64 + 1))]) {
            assert_eq!(held(&log, &plain).end, round as u64);
            return eprintln!("refused: {error}");
        }
        eprintln!("{}", round + 1);
    }
}

/// Runs the child after a shell command, and returns what it says, up to a kill after this many lines.
fn run_child(path: &Path, setup: &str, lines: usize) -> Vec<String> {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!(r#"{setup}; exec "$0" crashes --nocapture"#)])
        .arg(env::current_exe().unwrap());
    let mut child = command.env(CHILD, path).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut said: Vec<_> = output.by_ref().take(lines).collect();
    std::thread::sleep(std::time::Duration::from_micros(lines as u64 % 40 * 100));
    child.kill().unwrap();
    child.wait().unwrap();
    said.extend(output);
    said
}

/// Checks that the topics and the checkpoint agree on a number of commits, and returns that.
fn whole_commits(path: &Path) -> i64 {
    let (log, plain, table) = (DiskLog::open(path, MEMORY).unwrap(), at("plain", 0), at("table", 0));
    let rounds = held(&log, &plain).end as i64;
    assert!(read(&log, &plain).into_values().eq(numbered(0..rounds)));
    assert_eq!(held(&log, &table).end as i64, rounds * ROWS);
    assert_eq!(read(&log, &table).values().filter(|row| row.time == rounds - 1).count() as i64, ROWS);
    assert_eq!(log.checkpoints(&[plain]).unwrap(), [Some(checkpoint(rounds as u64))]);
    rounds
}

#[test]
fn a_kill_or_a_failed_write_leaves_whole_commits_and_all_that_were_acknowledged() {
    if let Some(path) = env::var_os(CHILD) {
        return commit_until_stopped(path.as_ref());
    }
    let (place, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let acknowledged =
        |said: &[String]| said.iter().filter_map(|line| line.parse::<i64>().ok()).max().unwrap();
    for _ in 0..10 {
        let last = acknowledged(&run_child(place.path(), ":", random.usize(1..20)));
        assert!((last..=last + 1).contains(&whole_commits(place.path())));
    }

    // A limit on the size of files stands in for a full disk.
    let said = run_child(place.path(), "trap '' XFSZ; ulimit -f 30000", 10_000);
    let refusal = said.last().unwrap();
    assert!(
        refusal.starts_with("refused: cannot write the log in") && refusal.contains("too large"),
        "{refusal}"
    );
    assert_eq!(whole_commits(place.path()), acknowledged(&said));
}
