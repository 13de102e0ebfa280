use tidemill_api::HeadersBuf;
use tidemill_engine::log::RecordTime;
use tidemill_engine::{TestDriver, Topology};

use crate::{causes, ms, out, pipe, text};

#[test]
fn a_forward_with_another_time_or_headers_leaves_the_next_one_alone() {
    let app = Topology::new();
    app.stream(&text("in"))
        .process_values([], |context, _, value| {
            let mut headers = HeadersBuf::default();
            headers.add("trace", "4bf9");
            context.forward_with("traced".into(), RecordTime(value.parse()?), headers.view());
            context.forward_at("later".into(), context.time().plus(1));
            context.forward("plain".into());
            Ok(())
        })
        .to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "in", &[("k", "2", 7), ("k", "-2", 7)]);
    let outputs = driver.read_records(&text("out")).unwrap();
    let seen = outputs.iter().map(|output| (&*output.value, output.time.0, output.headers.view().count()));
    assert_eq!(Vec::from_iter(seen), [("traced", 2, 1), ("later", 8, 0), ("plain", 7, 0)]);
    assert_eq!(causes(&mut driver), ["it is forwarded with a negative timestamp, -2"]);
}

#[test]
fn a_processor_sees_stream_time_and_the_wall_clock() {
    let app = Topology::new();
    app.stream(&text("in"))
        .process_values([], |context, _, _| {
            context.forward(format!("{}/{}", context.stream_time().unwrap().0, context.wall_time().0));
            Ok(())
        })
        .to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    driver.advance(ms(100)).unwrap();
    pipe(&mut driver, "in", &[("k", "", 9), ("k", "", 4)]);
    assert_eq!(out(&mut driver), ["k=9/100@9", "k=9/100@4"]);
}

#[test]
fn operators_on_values_keep_the_key_and_the_time() {
    let app = Topology::new();
    app.streams([&text("a"), &text("b")])
        .flat_map_values(|line| line.split(' ').map(str::to_owned).collect::<Vec<_>>())
        .filter_map(|_, word| word.strip_prefix('#').map(str::to_owned))
        .try_map_values(|key, number| Ok(key.repeat(number.parse()?)))
        .to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "a", &[("x", "#1 and #3", 5)]);
    pipe(&mut driver, "b", &[("y", "#1 #many", 6), ("z", "#2", 7)]);
    assert_eq!(out(&mut driver), ["x=x@5", "x=xxx@5", "z=zz@7"]);
    assert_eq!(causes(&mut driver), ["invalid digit found in string"]);
}
