//! Runs a case on Tidemill.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tidemill_api::codecs::{Bytes, Nullable};
use tidemill_api::{Header, HeadersBuf};
use tidemill_engine::log::{Record, RecordTime};
use tidemill_engine::{Error, Output, TestDriver, Topic, Topology};

use crate::Operator;
use crate::app::App;
use crate::case::{Answer, Case, Message, Step};

pub(crate) fn run(operator: &Operator, case: &Case) -> Answer {
    let mut steps = Vec::new();
    let failure = match catch_unwind(AssertUnwindSafe(|| drive(operator, case, &mut steps))) {
        Ok(result) => result.err().map(|error| error.to_string()),
        Err(_) => Some("it panicked".into()),
    };
    Answer { steps, failure }
}

fn drive(operator: &Operator, case: &Case, steps: &mut Vec<Vec<Message>>) -> Result<(), Error> {
    let app = App { topology: Topology::new(), parameters: case.parameters.clone() };
    (operator.build)(&app);
    let mut driver = TestDriver::new(app.topology)?;
    case.outputs.iter().try_for_each(|topic| driver.create_topic(topic, 1))?;
    for step in &case.steps {
        match step {
            Step::Send(message) => send(&mut driver, message)?,
            Step::Pause(millis) => driver.advance(Duration::from_millis(*millis))?,
        }
        let written: Result<Vec<_>, _> = case.outputs.iter().map(|topic| read(&mut driver, topic)).collect();
        steps.push(written?.concat());
    }
    Ok(())
}

fn send(driver: &mut TestDriver, message: &Message) -> Result<(), Error> {
    let mut headers = HeadersBuf::default();
    for (name, value) in &message.headers {
        headers.push(Header { name: name.as_bytes(), value: value.as_deref().map(str::as_bytes) });
    }
    let record = Record {
        key: message.key.as_deref().map(str::as_bytes),
        value: message.value.as_deref().map(str::as_bytes),
        time: RecordTime(message.time),
        headers: headers.view(),
        ..Record::default()
    };
    driver.pipe_record(&message.topic, &record)
}

fn read(driver: &mut TestDriver, topic: &str) -> Result<Vec<Message>, Error> {
    let text = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect::<String>();
    let message = |output: Output<Option<Vec<u8>>, Option<Vec<u8>>>| Message {
        topic: topic.into(),
        key: output.key.as_deref().map(text),
        value: output.value.as_deref().map(text),
        time: output.time.0,
        headers: output.headers.view().map(|header| (text(header.name), header.value.map(text))).collect(),
    };
    let outputs = driver.read_records(&Topic::new(topic, Nullable::new(Bytes), Nullable::new(Bytes)))?;
    Ok(outputs.into_iter().map(message).collect())
}
