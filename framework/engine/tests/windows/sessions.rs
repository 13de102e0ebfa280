use super::*;

#[test]
fn a_record_between_two_sessions_deletes_both_and_joins_them() {
    let mut driver = Kind::Sessions.driver(100);
    send(&mut driver, &[("a", "x", 20), ("a", "y", 0), ("a", "z", 10)]);
    assert_eq!(
        seen(&mut driver, "updates"),
        ["a 20..20 = x @20", "a 0..0 = y @0", "a 0..0 = - @0", "a 20..20 = - @20", "a 0..20 = yxz @20"]
    );
}

#[test]
fn a_session_keeps_its_row_only_while_it_is_one_millisecond_long() {
    let mut driver = Kind::Sessions.driver(0);
    send(&mut driver, &[("a", "w", 0), ("a", "x", 0)]);
    assert_eq!(seen(&mut driver, "updates"), ["a 0..0 = w @0", "a 0..0 = wx @0"]);
    send(&mut driver, &[("a", "y", 4), ("a", "z", 2)]);
    assert_eq!(seen(&mut driver, "updates")[2..], ["a 0..4 = - @4", "a 0..4 = wxyz @4"]);
}

#[test]
fn an_old_record_extends_an_open_session_backwards_and_not_a_closed_one() {
    let mut driver = Kind::Sessions.driver(0);
    send(&mut driver, &[("a", "v", 0), ("a", "w", 20), ("a", "x", 30), ("a", "y", 10), ("a", "z", 0)]);
    driver.finish().unwrap();
    assert_eq!(seen(&mut driver, "finals"), ["a 0..0 = v @0", "a 0..30 = wxyz @30"]);
    assert_eq!(causes(&mut driver), NONE);
}

#[test]
fn sessions_close_in_the_order_of_their_last_ends() {
    let mut driver = Kind::Sessions.driver(0);
    send(
        &mut driver,
        &[("a", "x", 0), ("c", "x", 1), ("b", "x", 2), ("a", "y", 9), ("b", "y", 9), ("d", "", 99)],
    );
    assert_eq!(seen(&mut driver, "finals"), ["c 1..1 = x @1", "a 0..9 = xy @9", "b 2..9 = xy @9"]);
}

#[test]
fn a_closed_session_that_waits_its_turn_is_not_overwritten_by_one_with_its_start() {
    let app = Topology::new();
    // The records of one input share its allowance of releases, which the other keys use up.
    let burst = app.stream(&texts("in")).process_values([], |context, _, times| {
        for time in times.split(' ') {
            context.forward_at(format!("{time},"), RecordTime(time.parse()?));
        }
        Ok(())
    });
    let finals =
        Kind::Sessions.concatenate(burst.with_value_codec(Utf8).group_by_key(), ms(0), None).on_close();
    finals.filter(|at, _| at.key == "z").select_key(|at, _| label(at)).to(&texts("finals"));
    let mut driver = TestDriver::new(app).unwrap();
    (0..1100).for_each(|key| send(&mut driver, &[(&key.to_string(), "0", 0)]));
    send(&mut driver, &[("z", "0 20 10 0", 20)]);
    driver.finish().unwrap();
    assert_eq!(seen(&mut driver, "finals"), ["z 0..0 = 0, @0", "z 0..20 = 20,10,0, @20"]);
}

#[test]
fn a_deleted_session_has_no_final_result() {
    let app = Topology::new();
    let add = |_: &String, all: String, more: &String| Ok((more != "clear").then(|| all + more));
    (app.stream(&texts("in")).group_by_key().sessions(Sessions::with_gap(ms(10))))
        .try_aggregate("all", Utf8, String::new, add, |all, more| all.push_str(&more))
        .on_close()
        .select_key(|at, _| label(at))
        .to(&texts("finals"));
    let mut driver = TestDriver::new(app).unwrap();
    send(&mut driver, &[("a", "x", 0), ("b", "x", 0), ("a", "clear", 3), ("b", "clear", 3), ("b", "y", 0)]);
    driver.finish().unwrap();
    assert_eq!(seen(&mut driver, "finals"), ["b 0..0 = y @0"]);
}
