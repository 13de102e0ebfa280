//! Sources, sinks, and the operators that keep nothing.

use crate::app::{Value, out, text, topic};
use crate::input::Input;
use crate::{Operator, operator};

pub(crate) fn operators() -> Vec<Operator> {
    let input = &Input::one_topic().with_headers();
    vec![
        operator("filter", input, |app| app.input("left").filter(|_, value| value.is_wanted()).to(&out())),
        operator("map", input, |app| app.input("left").map(|key, value| (value.tag(), key)).to(&out())),
        operator("map_values", input, |app| app.input("left").map_values(|value| value.tag()).to(&out())),
        operator("flat_map", input, |app| {
            app.input("left")
                .flat_map(|key, value| value.letters().into_iter().map(move |letter| (letter, key.clone())))
                .to(&out());
        }),
        operator("branch", &input.two_outputs(), |app| {
            let (wanted, rest) = app.input("left").branch(|_, value| value.is_wanted());
            wanted.to(&out());
            rest.to(&topic("other"));
        }),
        operator("merge", &input.two_topics(), |app| {
            app.input("left").merge(app.input("right").map_values(|value| value.tag())).to(&out());
        }),
        operator("fan_out", input, |app| {
            let stream = app.input("left");
            stream.clone().map_values(|value| value.tag()).to(&out());
            stream.to(&out());
        }),
        operator("repartition", input, |app| {
            app.input("left")
                .map(|key, value| (value.tag(), key))
                .repartition("moved", text(), text())
                .to(&out());
        }),
    ]
}
