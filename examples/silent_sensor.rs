//! Raises an alarm when a sensor has been silent for a minute: `cargo run --example silent_sensor`.
//!
//! The timers run on the wall clock, so they fire even if all sensors fall silent. They are state, and
//! survive a crash.

use std::time::Duration;

use tidemill::codecs::{Int64, Utf8};
use tidemill::{BoxError, TestDriver, TimeBase, Topic, Topology};

const SILENCE: Duration = Duration::from_secs(60);
const REPORT_INTERVAL: Duration = Duration::from_secs(20);

/// Who reports, every 20 seconds.
const ROUNDS: [&[&str]; 7] =
    [&["door", "pump"], &["door", "pump"], &["door"], &["door"], &[], &["pump"], &[]];

fn run() -> Result<Vec<String>, BoxError> {
    let (readings, alarms) = (Topic::new("readings", Utf8, Int64), Topic::new("alarms", Utf8, Utf8));

    let app = Topology::new();
    let deadlines = app.timers("deadlines", Utf8, TimeBase::Wall);
    app.stream(&readings)
        .processor([])
        .on_timer(deadlines, |context, sensor| {
            let second = context.time().0 / 1000;
            context.forward(sensor, format!("silent for a minute at second {second}"));
            Ok(())
        })
        .process(move |context, sensor, _| {
            // This replaces the timer of the sensor's previous reading.
            let deadline = context.wall_time().after(SILENCE);
            Ok(context.timers(deadlines)?.set(&sensor, deadline)?)
        })
        .to(&alarms);

    // The driver's clock starts at zero, and moves only when told to.
    let mut driver = TestDriver::new(app)?;
    for sensors in ROUNDS {
        sensors.iter().try_for_each(|&sensor| driver.pipe(&readings, sensor, 1))?;
        driver.restart()?;
        driver.advance(REPORT_INTERVAL)?;
    }
    Ok(driver.read(&alarms)?.into_iter().map(|(sensor, alarm)| format!("{sensor}: {alarm}")).collect())
}

fn main() -> Result<(), BoxError> {
    println!("{}", run()?.join("\n"));
    Ok(())
}

#[test]
fn each_silence_raises_one_alarm() {
    assert_eq!(
        run().unwrap(),
        ["pump: silent for a minute at second 80", "door: silent for a minute at second 120"]
    );
}
