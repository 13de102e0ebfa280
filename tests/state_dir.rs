//! `sensors enrich --state-dir`: files in turn, and runs that end early.
#![allow(clippy::unwrap_used)]

mod common;

use std::fmt::Write as _;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use common::{Finished, events, finish, seed, sensors};
use sensors_model::Position;

const HEADER: &str = "id,time,position\n";

/// Tables without their header, with delayed readings and tombstones.
fn parts<const N: usize>(rows: usize, sensors: u32) -> [String; N] {
    let mut events = events(seed(), sensors);
    std::array::from_fn(|_| {
        events.by_ref().take(rows).fold(String::new(), |mut text, (id, state)| {
            match state.map(|state| state.reading) {
                Some(reading) => writeln!(text, "{id},{},{}", reading.time, reading.position == Position::On),
                None => writeln!(text, "{id},,forgotten"),
            }
            .unwrap();
            text
        })
    })
}

fn command(state: &Path) -> Command {
    sensors(&["enrich", "-", "--state-dir", state.to_str().unwrap()])
}

fn enrich(state: &Path, rows: &str, flags: &[&str]) -> Finished {
    finish(command(state).args(flags), [HEADER, rows].concat())
}

fn results(state: &Path, rows: &str) -> String {
    enrich(state, rows, &["--delayed", "drop"]).success()
}

fn results_in_one_go(parts: &[String]) -> String {
    finish(&mut sensors(&["enrich", "-", "--delayed", "drop"]), HEADER.to_owned() + &parts.concat()).success()
}

fn spawn(command: &mut Command) -> Child {
    command.args(["--delayed", "drop"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| size(&entry.unwrap().path())).sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}

#[test]
fn files_in_turn_print_what_one_joined_file_does() {
    let (state, parts) = (tempfile::tempdir().unwrap(), parts::<4>(5000, 300));
    let in_turn: String = parts.iter().map(|rows| results(state.path(), rows)).collect();
    assert!(in_turn == results_in_one_go(&parts));
}

#[test]
fn a_reading_from_before_the_last_file_is_a_bad_line_of_its_own_file_which_still_counts() {
    let state = tempfile::tempdir().unwrap();
    results(state.path(), "a,1700000010,on\nb,1700000010,on\n");
    let error = enrich(state.path(), "b,1700000020,off\na,1700000005,off\n", &[]).failure();
    assert!(error.starts_with("error: stdin, line 3: the reading of \"a\""), "{error}");
    assert!(results(state.path(), "b,1700000023,on\n").contains(r#""position":"off","duration":3."#));
}

#[test]
fn a_file_that_stops_does_not_count() {
    let state = tempfile::tempdir().unwrap();
    results(state.path(), "a,1700000010,on\n");
    let stopped =
        enrich(state.path(), "a,1700000020,off\na,1700000005,on\na,1700000030,on\n", &["--delayed", "stop"]);
    assert!(stopped.stderr.contains("none of this file counts"), "{stopped:?}");
    assert!(stopped.failure().starts_with("error: stdin, line 3"));
    let again = results(state.path(), "a,1700000015,off\n");
    assert!(again.ends_with("\"position\":\"on\",\"duration\":5.000000000}\n") && again.lines().count() == 1);
}

#[test]
fn a_run_that_is_killed_or_loses_its_reader_can_be_run_again() {
    let (place, parts) = (tempfile::tempdir().unwrap(), parts::<3>(60_000, 5000));
    let (state, file, mut random) =
        (place.path().join("state"), place.path().join("in"), fastrand::Rng::with_seed(seed()));
    let mut printed = String::new();
    for rows in &parts {
        fs::write(&file, [HEADER, rows].concat()).unwrap();
        for kill in [true, false, true] {
            let mut child = spawn(command(&state).stdin(fs::File::open(&file).unwrap()));
            // More than a pipe holds is left, so it cannot have finished.
            let mut stdout = child.stdout.take().unwrap();
            stdout.read_exact(&mut vec![0; random.usize(..3_000_000)]).unwrap();
            if kill {
                child.kill().unwrap();
            }
            drop(stdout);
            child.wait().unwrap();
        }
        printed += &results(&state, rows);
    }
    assert!(printed == results_in_one_go(&parts));
}

#[test]
fn a_kill_while_the_state_is_saved_leaves_all_of_the_file_or_none() {
    let (state, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(seed()));
    let round = |second: u32| -> String {
        (0..500).map(|id| format!("s{id},{},true\n", 1_700_000_000 + second)).collect()
    };
    results(state.path(), &round(0));
    for second in (10..200).step_by(10) {
        let mut child = spawn(command(state.path()).stdin(Stdio::piped()));
        child.stdin.take().unwrap().write_all([HEADER, &round(second)].concat().as_bytes()).unwrap();
        assert_eq!(BufReader::new(child.stdout.as_mut().unwrap()).lines().take(500).count(), 500);
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..60_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        // These are delayed if the file has counted.
        let count = results(state.path(), &round(second - 1)).lines().count();
        assert!(count == 0 || count == 500, "{count}");
    }
}

#[test]
fn a_file_whose_state_cannot_be_written_is_an_error_and_does_not_count() {
    let (state, parts) = (tempfile::tempdir().unwrap(), parts::<2>(30_000, 20_000));
    let first =
        results(state.path(), &parts[0][..=parts[0].find('\n').unwrap()]) + &results(state.path(), "");
    let rest = &parts.concat()[parts[0].find('\n').unwrap() + 1..];

    // A limit on the size of files stands in for a full disk.
    let script = r#"trap '' XFSZ; ulimit -f 200; exec "$0" enrich - --delayed drop --state-dir "$1""#;
    let mut limited = Command::new("sh");
    limited.args(["-c", script, env!("CARGO_BIN_EXE_sensors")]).arg(state.path());
    let error = finish(&mut limited, [HEADER, rest].concat()).failure();
    assert!(error.contains("cannot write the") && error.contains("too large"), "{error}");
    assert!(first + &results(state.path(), rest) == results_in_one_go(&parts));
}

#[test]
fn a_second_process_is_turned_away() {
    let state = tempfile::tempdir().unwrap();
    let mut first = spawn(command(state.path()).stdin(Stdio::piped()));
    writeln!(first.stdin.as_mut().unwrap(), "{HEADER}a,1700000000,on\na,1700000001,on").unwrap();
    first.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert!(enrich(state.path(), "", &[]).failure().contains("it is in use by another process"));
    assert!(first.wait().unwrap().success());
}

#[test]
fn the_summaries_of_files_add_up() {
    let state = tempfile::tempdir().unwrap();
    let summary = |rows| enrich(state.path(), rows, &["--summary", "--output", "csv"]).success();
    let first = summary("a,1700000000,on\na,1700000010,on\nb,1700000000,on\nb,1700000004,on\n");
    assert!(first.ends_with("\na,10,0,0\nb,4,0,0\n"), "{first}");
    let second = summary(
        "a,1700000015,on\na,1700000030,off\na,1700000032,off\nb,,forgotten\nb,1700000020,on\nb,1700000027,on\n",
    );
    assert!(second.ends_with("\na,20,2,1\nb,7,0,0\n"), "{second}");
}

#[test]
fn the_directory_grows_with_the_sensors_and_not_with_the_files() {
    let (state, parts) = (tempfile::tempdir().unwrap(), parts::<30>(4000, 2000));
    parts.iter().for_each(|rows| drop(results(state.path(), rows)));
    let bytes = size(&state.path().join("log"));
    assert!(bytes < 2_500_000, "{bytes}");
}

#[test]
fn a_state_directory_that_is_set_for_run_is_not_used() {
    let (dir, [rows]) = (tempfile::tempdir().unwrap(), parts(100, 5));
    let (state, config) = (dir.path().join("state"), dir.path().join("settings.yaml"));
    fs::write(&config, format!("state-dir: {}", state.display())).unwrap();
    let mut command = sensors(&["enrich", "-", "--delayed", "drop", "--config", config.to_str().unwrap()]);
    finish(command.env("SENSORS_STATE_DIR", &state), [HEADER, &rows].concat()).success();
    assert!(!state.exists());
}

#[test]
fn state_beyond_the_memory_budget_gives_the_same_results_and_leaves_no_files() {
    let row = |second, sensor| format!("{sensor:0>2000},2024-01-01T00:00:0{second}Z,on\n");
    let rows: String = (0..2).flat_map(|second| (0..6000).map(move |sensor| row(second, sensor))).collect();
    let run = |temporary: &Path| {
        let mut command = sensors(&["enrich", "-", "--memory", "32MiB"]);
        finish(command.env("TMPDIR", temporary), [HEADER, &rows].concat())
    };
    let temporary = tempfile::tempdir().unwrap();
    assert!(run(temporary.path()).success() == results_in_one_go(std::slice::from_ref(&rows)));
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);

    let refused = run(Path::new("/dev/null"));
    assert!(refused.stderr.contains("cannot write the state"), "{}", refused.stderr);
}
