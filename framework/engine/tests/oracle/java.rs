//! Runs cases on Kafka Streams, in a JVM that starts only if an answer is not on disk already.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;
use xxhash_rust::xxh3::Xxh3;

use crate::case::{Answer, Case};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/oracle");
/// These change Java's answers.
const SWITCHES: [&str; 2] = ["ORACLE_ROCKSDB", "ORACLE_UNMENDED"];

#[derive(Default)]
pub(crate) struct Java(Option<Process>);

impl Java {
    pub(crate) fn answers(&mut self, cases: &[Case]) -> Vec<Answer> {
        parse(&self.ask(&to_json(cases)))
    }

    pub(crate) fn remembered_answers(&mut self, cases: &[Case]) -> Vec<Answer> {
        let question = to_json(cases);
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("oracle");
        let file = directory.join(format!("{:032x}.json", fingerprint(&question)));
        parse(&fs::read_to_string(&file).unwrap_or_else(|_| {
            let (answers, draft) = (self.ask(&question), file.with_extension("draft"));
            fs::create_dir_all(directory)
                .and_then(|()| fs::write(&draft, &answers))
                .and_then(|()| fs::rename(draft, file))
                .expect("the target directory is writable");
            answers
        }))
    }

    fn ask(&mut self, question: &str) -> String {
        let child = &mut self.0.get_or_insert_with(Process::start).child;
        let (input, output) = child.stdin.as_mut().zip(child.stdout.as_mut()).expect("both are piped");
        let mut answers = String::new();
        let sent =
            writeln!(input, "{question}").and_then(|()| BufReader::new(output).read_line(&mut answers));
        assert!(sent.is_ok() && answers.ends_with('\n'), "Java stopped without an answer");
        answers
    }
}

struct Process {
    child: Child,
    _state: TempDir,
}

impl Process {
    fn start() -> Self {
        let setting =
            |name| env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/oracle.sh"));
        // RocksDB syncs its files whenever it opens, which costs nothing in memory.
        let state = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).expect("a temporary directory");
        let child = Command::new(setting("ORACLE_JAVA"))
            .args([
                "-Xmx1g",
                "-XX:+UseParallelGC",
                "-XX:TieredStopAtLevel=1",
                "--enable-native-access=ALL-UNNAMED",
            ])
            .arg(format!("-Doracle.state={}", state.path().display()))
            .args(["-cp", &setting("ORACLE_CLASSPATH"), "Oracle"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("Java starts");
        Self { child, _state: state }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

/// Covers all that an answer depends on.
fn fingerprint(question: &str) -> u128 {
    let sources = fs::read_dir(Path::new(PROJECT).join("src/main/java")).expect("the Java sources are there");
    let mut files: Vec<_> = sources.flatten().map(|entry| entry.path()).collect();
    files.push(Path::new(PROJECT).join("pom.xml"));
    files.sort();

    let mut hash = Xxh3::new();
    files.iter().for_each(|file| hash.update(&fs::read(file).expect("a Java source is readable")));
    hash.update(&SWITCHES.map(|name| env::var_os(name).is_some().into()));
    hash.update(question.as_bytes());
    hash.digest128()
}

fn to_json(cases: &[Case]) -> String {
    serde_json::to_string(cases).expect("cases are plain data")
}

fn parse(answers: &str) -> Vec<Answer> {
    serde_json::from_str(answers).expect("Java answers in JSON")
}
