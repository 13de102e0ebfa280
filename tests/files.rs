//! Files as people have them, and what `enrich` prints for them.
#![allow(clippy::unwrap_used)]

mod common;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use common::{EXAMPLE_FILE, EXAMPLE_RESULTS, Finished, events, finish, sensors};
use sensors_model::{Position, Reading, SensorState};

const CSV: &str = include_str!("../examples/readings.csv");

fn json_example() -> String {
    std::fs::read_to_string(EXAMPLE_FILE).unwrap()
}

fn enrich(flags: &[&str], input: impl AsRef<[u8]>) -> Finished {
    finish(sensors(&["enrich", "-"]).args(flags), input)
}

fn line(second: u32, position: &str) -> String {
    format!("{{\"id\":\"a\",\"time\":{second},\"position\":\"{position}\"}}\n")
}

fn errors(finished: &Finished) -> Vec<&str> {
    finished.stderr.lines().filter(|line| line.starts_with("error: ")).collect()
}

#[track_caller]
fn assert_errors(finished: &Finished, expected: &[(u64, &str)]) {
    assert_eq!((finished.code, errors(finished).len()), (Some(1), expected.len()), "{}", finished.stderr);
    for (error, (number, cause)) in errors(finished).iter().zip(expected) {
        assert!(
            error.starts_with(&format!("error: stdin, line {number}: ")) && error.contains(cause),
            "{error}"
        );
    }
}

/// Gives each time a sensor of its own, with one result that starts at that time.
fn enrich_times(flags: &[&str], times: &[&str]) -> Finished {
    let rows = times.iter().enumerate().map(|(id, time)| format!("{id};{time};on\n").repeat(2));
    enrich(&[flags, &["--output", "csv"]].concat(), format!("id;time;state\n{}", rows.collect::<String>()))
}

fn start_times(csv: &str) -> Vec<&str> {
    csv.lines().skip(1).map(|row| row.split(',').nth(1).unwrap()).collect()
}

#[test]
fn json_lines_as_people_save_them_give_the_same_results() {
    let utf16 =
        format!("\u{feff}{}", json_example()).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(enrich(&[], utf16).success(), EXAMPLE_RESULTS);
    for variant in [
        format!("\u{feff}{}", json_example()),
        json_example().replace('\n', "\r\n\r\n  \n"),
        json_example().replace('\n', "\r"),
        json_example().replace("\"off\"", "false").replace("\"on\"", "1"),
        json_example()
            .replace("\"id\"", "\"sensorId\"")
            .replace("\"position\"", "\"more\":[{}],\"st\\u0061te\""),
        json_example().trim_end().to_owned(),
        json_example().replacen("Sensor 1", " Sensor\u{a0}1 ", 1),
        json_example()
            .replace("\"off\"", "\"OFF\"")
            .replace("\"id\"", "\"ID\"")
            .replace("\"time\"", "\"Time\""),
        json_example().replace("T15:", " 16:").replace('Z', "+01:00"),
    ] {
        assert_eq!(enrich(&[], &variant).success(), EXAMPLE_RESULTS, "{variant}");
    }
}

#[test]
fn each_bad_line_is_reported_with_its_number_and_the_rest_is_processed() {
    let too_long = format!("{}\n", "x".repeat(3_000_000));
    let zoneless = "{\"id\":\"a\",\"time\":\"1984-01-22T15:45:00\",\"position\":\"on\"}\n";
    let lines = [
        &line(0, "off"),
        "\n",
        &line(20, "off"),
        &line(10, "on"),
        "{\n",
        &line(25, "ajar"),
        &too_long,
        zoneless,
        &line(30, "on"),
    ];
    let finished = enrich(&[], lines.concat());
    assert_eq!((finished.code, finished.stdout.lines().count()), (Some(1), 2));
    let errors: Vec<_> = errors(&finished);
    let expected = [(4, "is delayed"), (5, "EOF"), (6, "\"ajar\""), (7, "longer than"), (8, "no zone")];
    assert_eq!(errors.len(), expected.len(), "{errors:?}");
    for (error, (number, cause)) in errors.iter().zip(expected) {
        assert!(
            error.starts_with(&format!("error: stdin, line {number}: ")) && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn line_numbers_stay_right_far_into_a_file() {
    let mut input: String = (1..60_000).map(|second| line(second, "on")).collect();
    input += &line(0, "on");
    let finished = enrich(&[], input);
    assert_eq!(finished.stdout.lines().count(), 59_998);
    assert!(finished.failure().starts_with("error: stdin, line 60000: "));
}

#[test]
fn tables_as_people_save_them_give_the_same_results() {
    let each_line = |change: &dyn Fn(&str) -> String| CSV.lines().map(|row| change(row) + "\n").collect();
    let (header, rows) = CSV.split_once('\n').unwrap();
    let utf16: Vec<_> =
        format!("\u{feff}{CSV}").replace(',', "\t").encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(enrich(&[], utf16).success(), EXAMPLE_RESULTS);
    for variant in [
        CSV.to_owned(),
        CSV.replace(',', ";").replace('\n', "\r\n"),
        CSV.replace(',', " | ").replace('\n', "\r"),
        CSV.replace('\n', "\n,,\n  \n\n"),
        CSV.replace(",off", ",FALSE").replace(",on", ",1"),
        CSV.replacen("Sensor 1", "\u{a0}Sensor\u{a0}1\0", 1),
        CSV.replacen(
            "\nSensor 1,1984-01-22T15:45:30Z,on",
            "\nstate,id,time\non,Sensor 1,443634330\nid,time,state",
            1,
        ),
        format!("\u{feff}sep=^\n{}", CSV.replace(',', "^")),
        format!("Pumps of 5\" and more,,\nName,Hall 2\n\n{CSV}"),
        format!("# Sensor ID,Time_Stamp,POSITION\n{rows}"),
        format!("\"Heat\n(°C)\",{header}\n{}", rows.replace("Sensor", "\"warm,\n\nand \"\"dry\"\"\",Sensor")),
        format!("{header},note\n{}", rows.replace('\n', ",\"checked\nby Ann\"\n")),
        format!(
            "note, {header}\n{}",
            rows.replace("Sensor 1", " \"a, \"\"b\"\", \"\"c\"\"\",  \"Sensor 1\" ")
        ),
        format!("sensor,date,time,state\n{}", rows.replace('T', ",")),
        each_line(&|row| row.rsplit(',').collect::<Vec<_>>().join(",") + ","),
        each_line(&|row| format!("\"{}\"", row.replace(',', "\", \""))),
    ] {
        assert_eq!(enrich(&[], &variant).success(), EXAMPLE_RESULTS, "{variant}");
    }
    assert_eq!(enrich(&[], header).success() + &enrich(&[], "").success(), "");
}

#[test]
fn an_endless_id_is_a_bad_line() {
    assert_errors(&enrich(&[], CSV.replacen("Sensor 1", &"x".repeat(999_900), 1)), &[(2, "id is longer")]);
}

#[test]
fn accents_make_one_sensor_however_they_are_encoded() {
    let input = CSV.replacen("Sensor 1", "Cafe\u{301}", 2).replace("Sensor 1", "Café");
    assert_eq!(enrich(&[], input).success(), EXAMPLE_RESULTS.replace("Sensor 1", "Café"));
}

#[test]
fn flags_name_other_columns_and_settle_between_two() {
    let flags = ["--id-column", "state", "--time-column", "ZEIT", "--position-column", "an/aus"];
    assert_eq!(
        enrich(&flags, CSV.replace("sensor,time,state", "State,Zeit,An/Aus")).success(),
        EXAMPLE_RESULTS
    );

    let table = CSV.replace("sensor,", "id,name,").replace("Sensor 1", "7,Sensor 1");
    let objects = json_example().replace("\"id\"", "\"sensor\":7,\"name\"");
    for (input, rival) in [(table, "id"), (objects, "sensor")] {
        let refused = enrich(&[], &input);
        assert!(
            refused.stderr.contains(&format!("line 1: both \"{rival}\" and \"name\""))
                && refused.stderr.contains("--id-column")
        );
        assert_eq!((refused.code, refused.stdout.as_str()), (Some(1), ""));
        assert_eq!(enrich(&["--id-column", "name"], &input).success(), EXAMPLE_RESULTS);
    }
}

#[test]
fn the_members_of_the_wire_format_go_over_others_that_would_fit() {
    let before = json_example().replace('{', r#"{"name":"Door","sensor":7,"state":"CA","#);
    let after = json_example().replace('}', r#","ID":3,"timestamp":0}"#);
    for input in [before, after] {
        assert_eq!(enrich(&[], input).success(), EXAMPLE_RESULTS);
    }
}

#[test]
fn a_file_that_cannot_be_read_gets_one_message() {
    for (input, expected) in [
        (format!("Report\n{}", CSV.replace("state", "value")), ["line 2: the header", "--position-column"]),
        (CSV.split_once('\n').unwrap().1.repeat(1000), ["no table header", "id,time,position"]),
        (CSV.replace("sensor,", "sensor,time,"), ["\"time\" occurs twice", "rename"]),
        (format!("[\n{}]", json_example()), ["JSON array", "jq"]),
        ("PK\u{3}\u{4}\0\0".to_owned(), ["not text", "CSV"]),
    ] {
        let error = enrich(&[], input).failure();
        assert!(expected.iter().all(|part| error.contains(part)), "{error}");
    }
}

#[test]
fn each_bad_row_is_reported_with_the_line_that_it_starts_on() {
    let input = b"1700000000,on,early\r\n\r\ntime,state,id,note\r\n1700000000,on,a,\"two\r\nlines\"\r\n\
        1700000001,ajar,a\r\n1700000002,on\r\n1700000003,on,Hall,north,x\r\n1700000004,on,\r\n\
        1700000005,on,K\xfcche\r\n1600000000,on,a\r\n1700000009,off,a,gr\xfcn\r\n";
    let finished = enrich(&["--output", "csv"], input);
    assert_eq!(finished.stdout, "id,time,position,duration\na,2023-11-14T22:13:20Z,on,9\n");
    let expected = [
        (1, "header is on line 3"),
        (6, "\"ajar\""),
        (7, "before its id"),
        (8, "too wide"),
        (9, "id is empty"),
        (10, "not UTF-8"),
        (11, "delayed"),
    ];
    assert_errors(&finished, &expected);
}

#[test]
fn an_unclosed_quote_costs_its_own_row_only() {
    for (broken, next) in [
        ("\"a,1700000001,on", "a,1700000002,on"),
        ("\"a", "\"a\",\"1700000002\",\"on\""),
        ("a,1700000001,on,\"5", "a,1700000002,on,6\""),
    ] {
        let input = format!("id,time,state,note\na,1700000000,on\n{broken}\n{next}\na,1700000003,\"off");
        let finished = enrich(&["--summary", "--output", "csv"], input);
        assert_eq!(finished.stdout, "id,on,off,switches\na,2,0,0\n", "{broken}");
        assert_errors(&finished, &[(3, "not closed"), (5, "not closed")]);
    }
    let endless = enrich(&[], format!("id,time,state\n\"{}", "text\n".repeat(101)));
    assert_errors(&endless, &[(2, "not closed by line 101"), (102, "before its time")]);
}

#[test]
fn common_spellings_of_a_time_need_no_format() {
    let times = [
        "1984-01-22 15:45:00 UTC",
        "1984-01-22 16:45:00 +0100",
        "1984-01-22T16:45+01",
        "1984-01-22T16:45:00[Europe/Berlin]",
        "19840122T154500Z",
        "1984-01-22 10:45:00,000",
        "1984/1/22 10:45",
        "22.01.1984 10:45:00",
        "22 January 1984 10:45",
        "22-Jan-1984 10:45:00.000",
        "Jan 22, 1984, 4:45:00\u{202f}PM GMT+01:00",
        "Sun, 22 Jan 1984 15:45:00 GMT",
        "22/Jan/1984:16:45:00 +0100",
        "443634300",
        "443634300,0",
    ];
    let output = enrich_times(&["--time-zone", "America/New_York"], &times).success();
    assert_eq!(start_times(&output), times.map(|_| "1984-01-22T15:45:00Z"));
}

#[test]
fn a_time_with_two_meanings_is_refused_until_a_flag_chooses() {
    for (time, format, expected) in [
        ("01/02/2024 10:00", "day-first", "2024-02-01T15:00:00Z"),
        ("1/2/2024 12:00 AM", "month-first", "2024-01-02T05:00:00Z"),
        ("22.01.24 10:00", "day-first", "2024-01-22T15:00:00Z"),
        ("24/01/22 10:00", "%y/%m/%d %H:%M", "2024-01-22T15:00:00Z"),
        ("2024-01-22", "%Y-%m-%d", "2024-01-22T05:00:00Z"),
        ("2024-01-22 10:00 EST", "%F %R EST", "2024-01-22T15:00:00Z"),
        ("20240122100000", "%Y%m%d%H%M%S", "2024-01-22T15:00:00Z"),
        ("1700000000123", "unix-ms", "2023-11-14T22:13:20.123Z"),
        ("1700000000123456", "unix-us", "2023-11-14T22:13:20.123456Z"),
        ("1700000000123456789", "unix-ns", "2023-11-14T22:13:20.123456789Z"),
        ("-1.5", "unix", "1969-12-31T23:59:58.5Z"),
        ("45292.4166666667", "excel", "2024-01-01T15:00:00Z"),
    ] {
        let refused = enrich_times(&["--time-zone", "-05:00"], &[time]);
        assert_errors(&refused, &[(2, time), (3, time)]);
        assert!(refused.stderr.contains("--time-format"), "{}", refused.stderr);
        let output = enrich_times(&["--time-zone", "-05:00", "--time-format", format], &[time]).success();
        assert_eq!(start_times(&output), [expected]);
    }
    assert!(enrich_times(&[], &["10:45:00"]).stderr.contains("--date-column"));
    assert!(enrich_times(&[], &["1.70407E+09"]).stderr.contains("rounded"));
    for flags in
        [["--time-zone", "Mars/Olympus"], ["--time-format", "dd/mm/yyyy"], ["--time-format", "%H:%M"]]
    {
        assert_eq!(enrich(&flags, CSV).code, Some(2), "{flags:?}");
    }
}

#[test]
fn json_lines_take_the_same_time_flags() {
    let local = json_example().replace("1984-01-22T15", "22.01.84 16").replace('Z', "");
    let flags = ["--time-zone", "Europe/Berlin", "--time-format", "day-first"];
    assert_eq!(enrich(&flags, local).success(), EXAMPLE_RESULTS);
    let millis = (line(0, "on") + &line(5, "on")).replace("\"time\":", "\"time\":170000000000");
    assert!(enrich(&[], &millis).stderr.contains("--time-format unix-ms"));
    assert!(enrich(&["--time-format", "unix-ms"], &millis).success().ends_with(":0.005000000}\n"));
}

#[test]
fn only_a_files_first_date_can_show_the_order_of_day_and_month() {
    let read = |times: &[&str]| enrich_times(&[], times);
    let shown = read(&["01/01/2024 0:00Z", "31/01/2024 0:00Z", "01/02/2024 0:00Z", "02/13/2024 0:00Z"]);
    assert_eq!(
        start_times(&shown.stdout),
        ["2024-01-01T00:00:00Z", "2024-01-31T00:00:00Z", "2024-02-01T00:00:00Z"]
    );
    assert_errors(&shown, &[(8, "other order"), (9, "other order")]);
    let unclear = read(&["12/01/2024 0:00Z", "13/01/2024 0:00Z"]);
    assert_errors(&unclear, &[2, 3, 4, 5].map(|number| (number, "ambiguous")));
}

#[test]
fn a_clock_time_that_daylight_saving_skips_or_repeats_is_refused() {
    let times = ["2024-03-31 02:30", "2024-10-27 02:30", "2024-10-27 02:30+01:00", "2024-07-01 02:30"];
    let finished = enrich_times(&["--time-zone", "Europe/Berlin"], &times);
    assert_eq!(start_times(&finished.stdout), ["2024-10-27T01:30:00Z", "2024-07-01T00:30:00Z"]);
    assert_errors(&finished, &[(2, "skipped it"), (3, "skipped it"), (4, "twice"), (5, "twice")]);
}

#[test]
fn every_line_that_lacks_a_flag_is_reported_but_the_help_only_first_and_last() {
    let finished = enrich(&[], format!("id,time,state\n{}", "a,2024-01-01 10:00:00,on\n".repeat(20_000)));
    let mut expected: Vec<_> = (2..=20_001).map(|number| (number, "no zone")).collect();
    expected.push((20_001, "the last of 20000 lines"));
    assert_errors(&finished, &expected);
    assert_eq!(finished.stderr.matches("--time-zone").count(), 2);
}

#[test]
fn a_pipe_that_stays_open_gets_its_results() {
    let rows = "id,time,state\ra,1700000000,on\r\"a\ra,1700000005,off\r".to_owned();
    for input in [line(0, "on") + &line(5, "off") + "{\"id\"", rows] {
        let mut command = sensors(&["enrich", "-"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdin.as_ref().unwrap().write_all(input.as_bytes()).unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(first.ends_with("\"duration\":5.000000000}"), "{first}");
    }
}

#[test]
fn csv_output_keeps_ids_as_text() {
    for (id, cell) in [
        ("Hall 2", "Hall 2"),
        ("=1+1", "\"'=1+1\""),
        ("-2", "\"'-2\""),
        ("@SUM(1)", "\"'@SUM(1)\""),
        ("a;=1", "\"a;=1\""),
        ("5\\\" pipe,\\nleft", "\"5\"\" pipe,\nleft\""),
    ] {
        let input = line(0, "on") + &line(7, "on").replace('7', "1.05") + "{\"id\":\"a\",\"tombstone\":true}";
        assert_eq!(
            enrich(&["--output", "csv"], input.replace("\"a\"", &format!("\"{id}\""))).success(),
            format!("id,time,position,duration\n{cell},1970-01-01T00:00:00Z,on,1.05\n{cell},,forgotten,\n")
        );
    }
}

#[test]
fn the_summary_comes_in_each_style() {
    for (style, expected) in [
        ("table", "SENSOR    ON  OFF  SWITCHES\nSensor 1  1m  30s  2\n"),
        ("csv", "id,on,off,switches\nSensor 1,60,30,2\n"),
        ("json-iso", "{\"id\":\"Sensor 1\",\"on\":60.000000000,\"off\":30.000000000,\"switches\":2}\n"),
    ] {
        assert_eq!(enrich(&["--summary", "--output", style], CSV).success(), expected);
    }
}

#[test]
fn the_summary_agrees_with_a_plain_model_through_tombstones_and_delays() {
    let mut input = "id,time,state\nlonely,1700000000,on\n".to_owned();
    let mut totals = BTreeMap::from([("lonely".into(), (0, 0, 0))]);
    let mut latest = BTreeMap::<_, Reading>::new();
    for (id, state) in events(7, 50).take(20_000) {
        let Some(SensorState { reading, .. }) = state else {
            input += &format!("{id},,forgotten\n");
            latest.remove(&id);
            continue;
        };
        input += &format!("{id},{},{}\n", reading.time, reading.position);
        let before = *latest.get(&id).unwrap_or(&reading);
        if reading.time >= before.time {
            let (on, off, switches) = totals.entry(id.clone()).or_default();
            *(if before.position == Position::On { on } else { off }) +=
                reading.time.duration_since(before.time).as_nanos();
            *switches += u64::from(reading.position != before.position);
            latest.insert(id, reading);
        }
    }
    let seconds = |nanos: i128| format!("{}.{:09}", nanos / 1_000_000_000, nanos % 1_000_000_000);
    let rows = totals.iter().map(|(id, &(on, off, switches))| {
        format!(
            "{{\"id\":\"{id}\",\"on\":{},\"off\":{},\"switches\":{switches}}}\n",
            seconds(on),
            seconds(off)
        )
    });
    let expected: String = rows.collect();
    assert_eq!(enrich(&["--summary", "--delayed", "drop"], &input).success(), expected);
    let with_dead_letters = enrich(&["--summary", "--no-intermediate"], &input);
    assert_eq!((with_dead_letters.code, with_dead_letters.stdout), (Some(1), expected));
}

#[test]
fn damaged_files_never_cause_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let (header, rows) = CSV.split_once('\n').unwrap();
    let spellings = "a,22/01/1984 3:45 PM,on\na,1700000000.5,1\n\"a\",\"Jan 22, 1984 10:45 +01\",0\n";
    for (start, body) in [(header, rows), (header, spellings), ("{}", &json_example())] {
        let mut damaged = body.repeat(2000).into_bytes();
        for _ in 0..damaged.len() / 30 {
            let at = random.usize(..damaged.len());
            damaged[at] = *random.choice(b"\"\",,\r\n\\{}:-+.09eZ \0\xc3\xa9").unwrap();
        }
        let finished =
            enrich(&["--time-zone", "Europe/Berlin"], [start.as_bytes(), b"\n", &damaged].concat());
        assert_eq!(finished.code, Some(1), "{:?}", finished.stderr.lines().last());
    }
}
