//! Joins of a stream with a global table.

use crate::app::{Value, out, pair, topic};
use crate::input::Input;
use crate::{Operator, operator};

pub(crate) fn operators() -> Vec<Operator> {
    let input = &Input::one_topic().two_topics().with_headers();
    vec![
        operator("global_inner", input, |app| {
            let table = app.global_table("right", &topic("right"));
            app.input("left")
                .join_global(&table, |_, value| Some(value.tag()), |value, row| Some(pair(value, row)))
                .to(&out());
        }),
        operator("global_left", input, |app| {
            let table = app.global_table("right", &topic("right"));
            app.input("left")
                .left_join_global(
                    &table,
                    |_, value| value.tag().map(Some),
                    |value, row| Some(pair(value, row)),
                )
                .to(&out());
        }),
    ]
}
