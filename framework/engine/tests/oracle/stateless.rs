//! Sources, sinks, and the operators that keep nothing.

use tidemill_engine::log::{Partition, RecordTime};

use crate::app::{Value, out, text, topic};
use crate::input::Input;
use crate::{Operator, operator};

pub(crate) fn operators() -> Vec<Operator> {
    let input = &Input::one_topic().with_headers();
    vec![
        operator("filter", input, |app| app.input("left").filter(|_, value| value.is_wanted()).to(&out())),
        operator("map", input, |app| app.input("left").map(|key, value| (value.tag(), key)).to(&out())),
        operator("map_values", input, |app| app.input("left").map_values(|value| value.tag()).to(&out())),
        operator("select_key", input, |app| app.rekeyed("left").to(&out())),
        operator("flat_map", input, |app| {
            app.input("left")
                .flat_map(|key, value| value.letters().into_iter().map(move |letter| (letter, key.clone())))
                .to(&out());
        }),
        operator("flat_map_values", input, |app| {
            app.input("left").flat_map_values(|value| value.letters()).to(&out());
        }),
        operator("inspect", input, |app| app.input("left").inspect(|_, _| {}).to(&out())),
        operator("branch", &input.two_outputs(), |app| {
            let (wanted, rest) = app.input("left").branch(|_, value| value.is_wanted());
            wanted.to(&out());
            rest.to(&topic("other"));
        }),
        operator("dynamic_sink", &input.two_outputs(), |app| {
            app.input("left").to_dynamic(
                text(),
                text(),
                |_, value| if value.is_wanted() { "out" } else { "other" },
            );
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
        operator("several_topics", &input.two_topics(), |app| {
            app.streams([&topic("left"), &topic("right")]).to(&out());
        }),
        operator("extractor", &input.with("shift", 1..=20), |app| {
            let shift = app.millis("shift");
            let earlier = topic("left").with_time(move |_, value, stamped| {
                Ok(if value.is_wanted() { RecordTime(stamped.0 - shift) } else { stamped })
            });
            app.stream(&earlier).to(&out());
        }),
        operator("partitioner", input, |app| {
            app.input("left")
                .to_partitions(&out(), |_, value, count| value.is_wanted().then_some(Partition(count - 1)));
        }),
    ]
}
