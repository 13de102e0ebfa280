use tidemill_api::codecs::{Int64, Utf8};
use tidemill_api::{Fault, KeyValueStore};
use tidemill_engine::log::RecordTime;
use tidemill_engine::{TestDriver, TimeBase, Topology};

use crate::{assert_survives_faults, causes, ms, out, pipe, refusal, text};

/// A record's value is the time to which it sets its key's timer, or "cancel".
fn reminders(base: TimeBase) -> Topology {
    let app = Topology::new();
    let timers = app.timers("timers", Utf8, base);
    app.stream(&text("in"))
        .processor([])
        .on_timer(timers, |context, key| {
            context.forward(key.clone(), "fired".to_owned());
            if key == "bad" { Err("it has failed".into()) } else { Ok(()) }
        })
        .process(move |context, key, value| match &*value {
            "cancel" => Ok(context.timers(timers)?.cancel(&key)?),
            time => Ok(context.timers(timers)?.set(&key, RecordTime(time.parse()?))?),
        })
        .to(&text("out"));
    app
}

/// Each key's timer fires so long after its record, and again and again after as long.
fn heartbeats(period: i64) -> Topology {
    let app = Topology::new();
    let (timers, beats) = (app.timers("timers", Utf8, TimeBase::Stream), app.store("beats", Utf8, Int64));
    app.stream(&text("in"))
        .processor([beats.id()])
        .on_timer(timers, move |context, key| {
            let count = context.store(beats)?.get(&key)?.unwrap_or(&0) + 1;
            context.store(beats)?.put(&key, count)?;
            let next = context.time().plus(period);
            context.timers(timers)?.set(&key, next)?;
            context.forward(key, count.to_string());
            Ok(())
        })
        .process(move |context, key, _| {
            let next = context.time().plus(period);
            Ok(context.timers(timers)?.set(&key, next)?)
        })
        .to(&text("out"));
    app
}

#[test]
fn timers_fire_once_in_the_order_of_the_times_that_they_were_last_set_to() {
    let mut driver = TestDriver::new(reminders(TimeBase::Stream)).unwrap();
    pipe(&mut driver, "in", &[("later", "10", 0), ("sooner", "90", 0), ("gone", "20", 0), ("kept", "30", 0)]);
    pipe(&mut driver, "in", &[("later", "40", 1), ("sooner", "15", 1), ("gone", "cancel", 1)]);
    driver.restart().unwrap();
    pipe(&mut driver, "in", &[("clock", "cancel", 39)]);
    assert_eq!(out(&mut driver), ["sooner=fired@15", "kept=fired@30"]);
    driver.restart().unwrap();
    pipe(&mut driver, "in", &[("clock", "cancel", 40)]);
    assert_eq!(out(&mut driver), ["later=fired@40"]);
    driver.finish().unwrap();
    assert_eq!(out(&mut driver), [""; 0]);
}

#[test]
fn a_record_can_put_a_timer_off_at_its_time_but_not_after() {
    let mut driver = TestDriver::new(reminders(TimeBase::Stream)).unwrap();
    pipe(&mut driver, "in", &[("k", "10", 0), ("k", "20", 10), ("k", "30", 21)]);
    assert_eq!(out(&mut driver), ["k=fired@20"]);
}

#[test]
fn a_timer_that_is_set_to_the_past_fires_at_once() {
    let mut driver = TestDriver::new(reminders(TimeBase::Stream)).unwrap();
    pipe(&mut driver, "in", &[("k", "5", 50), ("k", "-1", 50)]);
    assert_eq!(out(&mut driver), ["k=fired@5"]);
    assert_eq!(causes(&mut driver), ["a timer is set to -1, before 0"]);
}

#[test]
fn thousands_of_timers_all_fire_before_the_record_that_passes_them() {
    let app = Topology::new();
    let timers = app.timers("timers", Int64, TimeBase::Stream);
    app.stream(&text("in"))
        .processor([])
        .on_timer(timers, |context, key| {
            context.forward(key.to_string(), "fired".to_owned());
            Ok(())
        })
        .process(move |context, key, value| {
            let deadline = context.time().plus(10);
            (0..3000).try_for_each(|key| context.timers(timers)?.set(&key, deadline))?;
            context.forward(key, value);
            Ok(())
        })
        .to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "in", &[("k", "first", 0), ("k", "second", 100)]);
    let fired = (0..3000).map(|key| format!("{key}=fired@10"));
    let expected = ["k=first@0".into()].into_iter().chain(fired).chain(["k=second@100".into()]);
    assert_eq!(out(&mut driver), Vec::from_iter(expected));
}

#[test]
fn a_failing_handler_loses_only_its_own_firing() {
    let mut driver = TestDriver::new(reminders(TimeBase::Stream)).unwrap();
    pipe(&mut driver, "in", &[("a", "1", 0), ("bad", "2", 0), ("c", "3", 0), ("d", "9", 5), ("e", "99", 10)]);
    assert_eq!(out(&mut driver), ["a=fired@1", "c=fired@3", "d=fired@9"]);
    assert_eq!(causes(&mut driver), ["it has failed"]);
}

#[test]
fn a_fatal_fault_in_a_handler_stops_the_job() {
    let app = Topology::new();
    let timers = app.timers("timers", Utf8, TimeBase::Wall);
    app.stream(&text("in"))
        .processor([])
        .on_timer(timers, |_, _| Err(Fault::fatal("no way on").into()))
        .process(move |context, key, _| Ok(context.timers(timers)?.set(&key, RecordTime(10))?))
        .to(&text("out"));
    let mut driver = TestDriver::new(app).unwrap();
    pipe(&mut driver, "in", &[("k", "", 0)]);
    assert_eq!(driver.advance(ms(10)).unwrap_err().to_string(), "in partition 0, between records: no way on");
}

#[test]
fn wall_clock_timers_need_no_records_and_outlive_a_restart() {
    let mut driver = TestDriver::new(reminders(TimeBase::Wall)).unwrap();
    pipe(&mut driver, "in", &[("a", "100", 0), ("b", "200", 0)]);
    driver.advance(ms(100)).unwrap();
    assert_eq!(out(&mut driver), ["a=fired@100"]);
    driver.restart().unwrap();
    driver.advance(ms(500)).unwrap();
    assert_eq!(out(&mut driver), ["b=fired@200"]);
}

#[test]
fn stream_time_timers_fire_on_idle_input_only_if_that_is_asked_for() {
    for (is_asked_for, expected) in [(false, &[][..]), (true, &["k=1@400", "k=2@800"])] {
        let app = heartbeats(400);
        if is_asked_for {
            app.close_when_idle(ms(100));
        }
        let mut driver = TestDriver::new(app).unwrap();
        pipe(&mut driver, "in", &[("k", "", 0)]);
        driver.advance(ms(1000)).unwrap();
        assert_eq!(out(&mut driver), expected);
    }
}

#[test]
fn a_timer_that_sets_itself_again_catches_up_and_fires_once_more_at_the_end() {
    let mut driver = TestDriver::new(heartbeats(10)).unwrap();
    pipe(&mut driver, "in", &[("a", "", 0), ("b", "", 25)]);
    driver.finish().unwrap();
    assert_eq!(out(&mut driver), ["a=1@10", "a=2@20", "a=3@30", "b=1@35"]);
}

#[test]
fn a_timer_cannot_set_itself_to_its_own_time() {
    let mut driver = TestDriver::new(heartbeats(0)).unwrap();
    pipe(&mut driver, "in", &[("a", "", 7)]);
    assert_eq!(causes(&mut driver), ["a timer is set to 7, before 8"]);
}

#[test]
fn timers_have_one_handler() {
    let app = Topology::new();
    let timers = app.timers("timers", Utf8, TimeBase::Wall);
    for topic in ["a", "b"] {
        let processor = app.stream(&text(topic)).processor([]).on_timer(timers, |_, _| Ok(()));
        processor.process(|_, _, _| Ok(())).to(&text("out"));
    }
    assert!(refusal(app).contains("the timers timers have two handlers"));
}

#[test]
fn timers_fire_exactly_once_under_faults() {
    assert_survives_faults(&["in"], 3, || heartbeats(25));
}

#[test]
fn wall_clock_timers_fire_exactly_once_under_faults() {
    assert_survives_faults(&["in"], 0, || {
        let app = Topology::new();
        let timers = app.timers("timers", Utf8, TimeBase::Wall);
        app.stream(&text("in"))
            .filter(|_, value| value != "end")
            .processor([])
            .on_timer(timers, |context, number| {
                context.forward(number, context.time().0.to_string());
                Ok(())
            })
            .process(move |context, _, number| {
                let deadline = context.time().plus(30);
                Ok(context.timers(timers)?.set(&number, deadline)?)
            })
            .to(&text("out"));
        app
    });
}
