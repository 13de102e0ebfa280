//! What only the log on disk has: reopening, locking, refusals and the use of space.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tidemill_engine::log::{DiskLog, Retention};

use super::*;

fn files(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    let of = |path: PathBuf| {
        if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() }
    };
    entries.flat_map(of).collect()
}

/// Files may vanish meanwhile, as the log is open.
fn size_without_journal(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| size_without_journal(&entry.unwrap().path())).sum(),
        Err(_) if path.extension() == Some("jnl".as_ref()) => 0,
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

/// With 3000 records in tables and 20 in the journal.
fn filled() -> TempDir {
    let place = tempfile::tempdir().unwrap();
    let log = DiskLog::draft(&place, MEMORY).unwrap();
    log.create(&[TopicInfo::new("t", 1)]).unwrap();
    write(&log, &at("t", 0), &numbered(0..3000));
    log.keep().unwrap();
    drop(log);
    let log = DiskLog::open(&place, MEMORY).unwrap();
    numbered(3000..3020).chunks(5).for_each(|rows| write(&log, &at("t", 0), rows));
    place
}

#[track_caller]
fn refusal(path: &Path) -> String {
    let before = files(path);
    let error = DiskLog::open(path, MEMORY).unwrap_err().to_string();
    assert!(files(path) == before, "the directory has changed");
    error
}

#[test]
fn topics_keep_their_ids_and_settings() {
    let place = tempfile::tempdir().unwrap();
    let retention = Retention::Limited { age: Some(Duration::MAX), bytes: Some(5) };
    let log = DiskLog::open(&place, MEMORY).unwrap();
    log.create(&[TopicInfo { retention, max_record_bytes: 999, ..compacted("t", 3) }]).unwrap();
    let before = log.describe(&["t"]).unwrap();
    drop(log);
    assert_eq!(DiskLog::open(&place, MEMORY).unwrap().describe(&["t"]).unwrap(), before);
}

#[test]
fn a_directory_has_one_user_at_a_time() {
    let place = filled();
    let first = DiskLog::open(&place, MEMORY).unwrap();
    assert!(DiskLog::open(&place, MEMORY).unwrap_err().to_string().ends_with("in use by another process"));
    drop(first);
    assert_eq!(held(&DiskLog::open(&place, MEMORY).unwrap(), &at("t", 0)), 0..3020);
}

#[test]
fn other_files_and_a_later_version_are_refused_untouched() {
    let place = tempfile::tempdir().unwrap();
    fs::write(place.path().join("thesis.tex"), "mine").unwrap();
    assert!(refusal(place.path()).ends_with("the directory holds other files"));

    let place = filled();
    fs::write(place.path().join("log.json"), r#"{"version":2,"generation":"of another kind"}"#).unwrap();
    assert!(refusal(place.path()).ends_with("format version 2, and this build reads version 1"));
}

#[test]
fn a_marker_that_names_the_generation_before_does_not_get_the_data_deleted() {
    let place = tempfile::tempdir().unwrap();
    DiskLog::open(&place, MEMORY).unwrap().create(&[TopicInfo::new("t", 1)]).unwrap();
    fs::write(place.path().join("log.json"), r#"{"version":1,"generation":0}"#).unwrap();
    assert!(refusal(place.path()).ends_with("the data that log.json names is missing"));
}

#[test]
fn a_journal_that_has_lost_commits_is_refused_untouched() {
    let place = filled();
    let (path, bytes) = files(place.path()).into_iter().find(|(path, _)| path.ends_with("0.jnl")).unwrap();
    fs::write(path, &bytes[..bytes.len() - 10]).unwrap();
    assert!(refusal(place.path()).ends_with("it is damaged: its last commits are missing"));
}

#[test]
fn no_damage_to_any_file_passes_for_other_records_or_is_repaired_away() {
    let (place, damages) = (filled(), ["deleted", "halved", "flipped"]);
    let sound = files(place.path());
    for ((path, bytes), damage) in sound.iter().flat_map(|file| damages.map(|damage| (file, damage))) {
        println!("{} {damage}", path.display());
        fs::remove_dir_all(&place).unwrap();
        for (path, bytes) in &sound {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        let (head, tail) = bytes.split_at(bytes.len() / 2);
        match (damage, tail) {
            ("deleted", _) => fs::remove_file(path).unwrap(),
            ("flipped", [byte, rest @ ..]) => fs::write(path, [head, &[!byte], rest].concat()).unwrap(),
            _ => fs::write(path, head).unwrap(),
        }

        let before = files(place.path());
        let Ok(log) = DiskLog::open(&place, MEMORY).inspect_err(|error| println!("  {error}")) else {
            assert!(files(place.path()) == before, "the directory has changed");
            continue;
        };
        let (mut cursor, mut records) =
            (log.reader(1, 0).unwrap().open(&at("t", 0), Offset(0)).unwrap(), Batch::default());
        match (0..10).try_for_each(|_| cursor.read(&mut records)) {
            Ok(()) => assert!(read(&log, &at("t", 0)).into_values().eq(numbered(0..3020))),
            Err(error) => assert!(error.to_string().contains("it is damaged"), "{error}"),
        }
    }
}

#[test]
fn trimmed_records_give_their_space_back() {
    let (place, t) = (tempfile::tempdir().unwrap(), at("t", 0));
    let log = DiskLog::open(&place, MEMORY).unwrap();
    log.create(&[TopicInfo::new("t", 1)]).unwrap();
    (0..20).for_each(|_| write(&log, &t, &vec![row(0, "k", Some(&[1; 10_000])); 100]));
    log.trim(&[(t, Offset(1900))]).unwrap();
    let bytes = size_without_journal(place.path());
    assert!(bytes < 4 << 20, "{bytes}");
}
