//! Joins of two streams.

use tidemill_engine::JoinWindow;

use crate::app::{App, out, pair};
use crate::input::Input;
use crate::{Operator, operator};

pub(crate) fn operators() -> Vec<Operator> {
    let input = &input().two_topics();
    vec![
        operator("stream_join_inner", input, |app| {
            let (left, right) = (app.input("left"), app.input("right"));
            left.join("pairs", right, window(app), |left, right| Some(pair(left, right))).to(&out());
        }),
        operator("stream_join_left", input, |app| {
            let (left, right) = (app.input("left"), app.input("right"));
            left.left_join("pairs", right, window(app), |left, right| Some(pair(left, right))).to(&out());
        }),
        operator("stream_join_outer", input, |app| {
            let (left, right) = (app.input("left"), app.input("right"));
            left.outer_join("pairs", right, window(app), |left, right| Some(pair(left, right))).to(&out());
        }),
    ]
}

pub(crate) fn input() -> Input {
    Input::one_topic().with("before", 0..=8).with("after", 0..=8).with("grace", 0..=8)
}

pub(crate) fn window(app: &App) -> JoinWindow {
    JoinWindow::between(app.duration("before"), app.duration("after")).grace(app.duration("grace"))
}
