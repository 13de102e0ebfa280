//! The processor API: metadata, stores and punctuation.

use tidemill_api::codecs::Utf8;
use tidemill_api::{HeadersBuf, KeyValueStore};
use tidemill_engine::log::{Origin, RecordTime};
use tidemill_engine::{TimeBase, Window};

use crate::app::{App, Value, out, pair};
use crate::input::Input;
use crate::{Operator, operator};

pub(crate) fn operators() -> Vec<Operator> {
    let input = &Input::one_topic().with_headers();
    let stored = &input.with("retention", 1..=20).with("reach", 0..=10);
    let scheduled = &input.with("interval", 1..=10).with_pauses();
    vec![
        operator("process_metadata", input, metadata),
        operator("process_forward", &input.with("shift", 0..=10), forward),
        operator("process_values", input, |app| {
            let letters = app.input("left").process_values([], |context, _, value| {
                value.letters().into_iter().for_each(|letter| context.forward(letter));
                Ok(())
            });
            letters.to(&out());
        }),
        operator("process_key_value_store", input, key_value_store),
        operator("process_window_store", stored, window_store),
        operator("process_session_store", stored, session_store),
        operator("punctuate_stream_time", scheduled, |app| punctuate(app, TimeBase::Stream)),
        operator("punctuate_wall_clock", scheduled, |app| punctuate(app, TimeBase::Wall)),
    ]
}

fn metadata(app: &App) {
    let results = app.input("left").process([], |context, key, _| {
        let (Origin { topic, partition, offset }, time) = (context.origin(), context.time());
        let trace = context.headers().get("trace").map_or(Ok("null"), str::from_utf8)?;
        context.forward(key, Some(format!("{topic} {} {} {} {trace}", partition.0, offset.0, time.0)));
        Ok(())
    });
    results.to(&out());
}

fn forward(app: &App) {
    let (shift, mut seen) = (app.millis("shift"), HeadersBuf::default());
    seen.add("seen", "yes");
    let results = app.input("left").process([], move |context, key, value| {
        let time = context.time();
        context.forward_at(key.clone(), value.clone(), RecordTime(time.0 + shift));
        context.forward_with(key.clone(), value.clone(), time, seen.view());
        context.forward(key, value);
        Ok(())
    });
    results.to(&out());
}

/// Forwards the value that each record replaces.
fn key_value_store(app: &App) {
    let store = app.store("store", Utf8, Utf8);
    let results = app.input("left").process([store.id()], move |context, key, value| {
        let Some(key) = key else { return Ok(()) };
        let rows = context.store(store)?;
        let old = rows.get(&key)?.cloned();
        match value {
            Some(value) => rows.put(&key, value)?,
            None => rows.delete(&key)?,
        }
        context.forward(Some(key), old);
        Ok(())
    });
    results.to(&out());
}

/// Stores each record at its time, and forwards the entries of its key that are within reach.
fn window_store(app: &App) {
    let (store, reach) =
        (app.window_store("store", Utf8, Utf8, app.duration("retention")), app.millis("reach"));
    let results = app.input("left").process([store.id()], move |context, key, value| {
        let (Some(key), Some(value), time) = (key, value, context.time()) else { return Ok(()) };
        let mut windows = context.windows(store)?;
        windows.put(&key, time, value)?;
        let found = windows.fetch(&key, RecordTime(time.0 - reach)..=RecordTime(time.0 + reach))?;
        let found: Vec<_> = found.map(|(start, value)| format!("{} {value}", start.0)).collect();
        found.into_iter().for_each(|entry| context.forward(Some(key.clone()), Some(entry)));
        Ok(())
    });
    results.to(&out());
}

/// Stores each record as a session that ends at its time, and forwards those of its key within reach.
fn session_store(app: &App) {
    let (store, reach) =
        (app.session_store("store", Utf8, Utf8, app.duration("retention")), app.millis("reach"));
    let results = app.input("left").process([store.id()], move |context, key, value| {
        let (Some(key), Some(value), end) = (key, value, context.time()) else { return Ok(()) };
        let mut sessions = context.sessions(store)?;
        sessions.put(&key, Window { start: RecordTime(end.0 - end.0 % 4), end }, value)?;
        let found = sessions.find(&key, RecordTime(end.0 - reach)..=RecordTime(end.0 + reach))?;
        let found: Vec<_> =
            found.map(|(at, value)| format!("{}..{} {value}", at.start.0, at.end.0)).collect();
        found.into_iter().for_each(|entry| context.forward(Some(key.clone()), Some(entry)));
        Ok(())
    });
    results.to(&out());
}

/// Passes records on, and at each punctuation forwards the time and the last value.
fn punctuate(app: &App, base: TimeBase) {
    let store = app.store("store", Utf8, Utf8);
    app.input("left")
        .processor([store.id()])
        .every(app.duration("interval"), base, move |context| {
            let tick = pair(context.time().0.to_string(), context.store(store)?.get(&"last".into())?);
            context.forward(Some("tick".into()), Some(tick));
            Ok(())
        })
        .process(move |context, key, value| {
            context.store(store)?.put(&"last".into(), value.show().into())?;
            context.forward(key, value);
            Ok(())
        })
        .to(&out());
}
