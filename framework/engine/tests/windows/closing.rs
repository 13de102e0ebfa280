use super::*;

#[test]
fn thousands_of_windows_that_close_at_once_come_in_order() {
    let keys = Vec::from_iter((0..3000).map(|key| format!("{key:04}")));
    for kind in KINDS {
        let (app, crowd) = (Topology::new(), keys.clone());
        let each_key = move |key: String, value: String| match &*key {
            "all" => Vec::from_iter(crowd.iter().rev().map(|key| (key.clone(), value.clone()))),
            _ => vec![(key, value)],
        };
        let stream = app.stream(&texts("in")).flat_map(each_key).repartition("crowd", Utf8, Utf8);
        let finals = kind.concatenate(stream.group_by_key(), ms(0), None).on_close();
        finals.select_key(|at, _| at.key.clone()).to(&texts("finals"));
        let mut driver = TestDriver::new(app).unwrap();
        send(&mut driver, &[("all", "x", 1), ("clock", "", 1000)]);
        let closed = driver.read(&texts("finals")).unwrap();
        assert!(closed.iter().map(|(key, _)| key).eq(&keys), "{kind:?}");
    }
}

#[test]
fn a_final_result_that_fails_downstream_is_the_dead_letter_and_holds_nothing_up() {
    for kind in KINDS {
        let app = Topology::new();
        (kind.concatenate(app.stream(&texts("in")).group_by_key(), ms(0), None).on_close())
            .try_map(|at, all| if all == "bad" { Err("refused".into()) } else { Ok((at.key, all)) })
            .to(&texts("finals"));
        let mut driver = TestDriver::new(app).unwrap();
        send(&mut driver, &[("a", "x", 1), ("b", "bad", 1), ("c", "y", 1), ("d", "z", 100)]);
        assert_eq!(seen(&mut driver, "finals"), ["a = x @1", "c = y @1"], "{kind:?}");
        driver.finish().unwrap();
        assert_eq!(seen(&mut driver, "finals")[0], "d = z @100");

        let [letter] = &driver.dead_letters().unwrap()[..] else {
            panic!("{kind:?} has not one dead letter")
        };
        assert_eq!((&*letter.cause, letter.value.as_deref()), ("refused", Some(&b"bad"[..])));
        assert!(letter.key.as_ref().unwrap().starts_with(b"b\0"));
    }
}

#[test]
fn a_record_that_fails_moves_no_clock_and_closes_nothing() {
    for kind in KINDS {
        let app = Topology::new();
        let stream = app.stream(&texts("in"));
        let finals = kind.concatenate(stream.clone().group_by_key(), ms(0), None).on_close();
        finals.select_key(|at, _| at.key.clone()).to(&texts("finals"));
        stream
            .try_map(|key, text| if text == "bad" { Err("refused".into()) } else { Ok((key, text)) })
            .to(&texts("copy"));
        let mut driver = TestDriver::new(app).unwrap();
        send(&mut driver, &[("a", "x", 1), ("a", "bad", 100), ("a", "y", 1)]);
        driver.finish().unwrap();
        assert_eq!(seen(&mut driver, "finals"), ["a = xy @1"], "{kind:?}");
    }
}

#[test]
fn idle_input_closes_windows_and_makes_their_stragglers_late() {
    for kind in KINDS {
        let app = kind.topology(ms(1000), Some(texts("late")));
        app.close_when_idle(ms(500));
        let mut driver = TestDriver::new(app).unwrap();
        send(&mut driver, &[("a", "x", 1)]);
        driver.advance(ms(900)).unwrap();
        assert_eq!(seen(&mut driver, "finals"), NONE);
        driver.advance(ms(200)).unwrap();
        assert_eq!(seen(&mut driver, "finals").len(), 1, "{kind:?}");
        send(&mut driver, &[("a", "y", 1)]);
        assert_eq!(seen(&mut driver, "late"), ["a = y @1"], "{kind:?}");
    }
}

#[test]
fn final_results_roll_up_into_longer_windows_with_none_late() {
    let app = Topology::new();
    (Kind::Tumbling.concatenate(app.stream(&texts("in")).group_by_key(), ms(0), None).on_close())
        .group_by("all-keys", Utf8, |_, _| "all".into())
        .window(Tumbling::of(ms(50)))
        .aggregate("letters", Utf8, String::new, |all, more| all.push_str(more))
        .on_close()
        .select_key(|at, _| label(at))
        .to(&texts("out"));
    let mut driver = TestDriver::new(app).unwrap();
    send(&mut driver, &[("b", "w", 1), ("a", "x", 9), ("b", "y", 45), ("a", "z", 55)]);
    driver.finish().unwrap();
    assert_eq!(seen(&mut driver, "out"), ["all 0..50 = xwy @45", "all 50..100 = z @55"]);
    assert_eq!(causes(&mut driver), NONE);
}
