use tidemill_engine::log::Partition;

use super::*;

fn events() -> Topic<String, String> {
    texts("events")
}

fn texts(name: &str) -> Topic<String, String> {
    Topic::new(name, Utf8, Utf8)
}

/// Sends each event to the topic that its first word names, after a copy to `all`.
fn routing() -> Topology {
    let app = Topology::new();
    let events = app.stream(&events());
    events.clone().to(&texts("all"));
    events.to_dynamic(Utf8, Utf8, |_, event| event.split(' ').next().unwrap().to_owned());
    app
}

#[test]
fn records_are_placed_by_key_in_each_topic() {
    let mut driver = TestDriver::new(routing()).unwrap();
    for (name, partitions) in [("few", 2), ("many", 7)] {
        driver.create_topic(name, partitions).unwrap();
        driver.pipe_at(&events(), "foobar", name, RecordTime(9)).unwrap();
        let output = driver.read_records(&texts(name)).unwrap().remove(0);
        assert_eq!(
            (output.partition, output.time),
            (Partition::of_key(b"foobar", partitions), RecordTime(9))
        );
    }
}

#[test]
fn a_name_that_cannot_be_used_makes_a_dead_letter_and_leaves_no_trace() {
    let mut driver = TestDriver::new(routing()).unwrap();
    let long = "x".repeat(250);
    for (name, cause) in [
        ("", "not a valid topic name"),
        ("a/b", "not a valid topic name"),
        ("..", "not a valid topic name"),
        (&long, "not a valid topic name"),
        ("embedded-manifest", "internal topic"),
        ("embedded-dead-letters", "internal topic"),
        ("embedded-retired-changelog", "internal topic"),
        ("__consumer_offsets", "internal topic"),
        ("later", "does not exist"),
    ] {
        driver.pipe(&events(), "k", name).unwrap();
        assert_says(&format!("{:?}", driver.dead_letters().unwrap()), &[cause]);
    }
    assert_eq!(driver.read(&texts("all")).unwrap(), []);
    assert!(matches!(driver.read(&texts("later")), Err(Error::MissingTopic(_))));

    driver.create_topic("later", 1).unwrap();
    driver.pipe(&events(), "k", "later").unwrap();
    assert_eq!(driver.read(&texts("later")).unwrap().len(), 1);
}

#[test]
fn each_topic_has_its_own_size_limit() {
    let mut job = Embedded::start(routing()).unwrap();
    let small = TopicInfo { max_record_bytes: 500, ..TopicInfo::new("small", 1) };
    job.log().create(&[small, TopicInfo::new("large", 1)]).unwrap();
    let padded = |name| format!("{name} {:1000}", "");
    write(job.log(), &events(), [padded("small"), padded("large"), "small".into()].map(|event| ("k", event)));
    job.settle().unwrap();
    assert_eq!(values(job.log(), &texts("small")), ["small"]);
    assert_eq!(values(job.log(), &texts("large")), [padded("large")]);
    assert_says(&format!("{:?}", job.take_dead_letters().unwrap()), &["does not fit small"]);
}

#[test]
fn a_failure_further_on_takes_the_record_back() {
    let app = Topology::new();
    let events = app.stream(&events());
    events.clone().to_dynamic(Utf8, Utf8, |_, _| "first");
    events.to_dynamic(Utf8, Utf8, |_, name| name.clone());
    let mut job = Embedded::start(app).unwrap();
    job.log().create(&[TopicInfo::new("first", 1), TopicInfo::new("second", 1)]).unwrap();
    write(job.log(), &texts("events"), ["second", "missing", "second"].map(|name| ("k", name.into())));
    job.settle().unwrap();
    assert_eq!(values(job.log(), &texts("first")), ["second", "second"]);
}

#[test]
fn more_topics_than_are_remembered_all_get_their_records() {
    let mut job = Embedded::start(routing()).unwrap();
    let names = Vec::from_iter((0..10_500).map(|number| format!("t{number}")));
    job.log().create(&Vec::from_iter(names.iter().map(|name| TopicInfo::new(name, 1)))).unwrap();
    write(job.log(), &events(), names.iter().chain(&names).map(|name| ("k", name.clone())));
    job.settle().unwrap();
    assert!(names.iter().all(|name| values(job.log(), &texts(name)) == [name.as_str(); 2]));
}

#[test]
fn each_record_is_written_once_under_crashes() {
    for seed in 0..20 {
        let mut simulator = Simulator::new(seed, routing).unwrap();
        simulator.log().create(&[TopicInfo::new("t0", 1), TopicInfo::new("t1", 3)]).unwrap();
        let event = |number: u32| ((number % 7).to_string(), format!("t{} {number}", number % 3));
        (0..150).map(event).for_each(|(key, event)| simulator.pipe(&events(), key, event).unwrap());
        simulator.settle().unwrap();
        for topic in 0..2 {
            let expected = by_key((topic..150).step_by(3).map(event).collect());
            assert_eq!(
                by_key(simulator.read(&texts(&format!("t{topic}"))).unwrap()),
                expected,
                "seed {seed}"
            );
        }
        assert_eq!(simulator.dead_letters().unwrap().len(), 50);
    }
}
