//! Wires the duration logic to topics, formats and a store.

use sensors_formats::{Format, Likeness, recognize};
use sensors_logic::{Error, Report, forget, observe, sensor_of};
use sensors_model::{SensorId, SensorState, StateDuration};
use tidemill::codecs::{Nullable, Utf8};
use tidemill::{BoxError, Codec, Decoding, Encoding, Fault, FaultKind, SharedCodec, Topic, Topology};

/// A topic of readings. The key is optional, and no value is a tombstone.
pub type Readings = Topic<Option<SensorId>, Option<SensorState>>;

/// A topic of results by sensor. No value is a tombstone.
pub type Results = Topic<SensorId, Option<StateDuration>>;

/// The topic `name`, holding readings in this format.
pub fn readings(name: &str, format: Format) -> Readings {
    Topic::new(name, Nullable::new(Utf8::of()), Nullable::or_empty(Recognizing(format.sensor_state())))
}

/// The topic `name`, holding results in this format.
pub fn results(name: &str, format: Format) -> Results {
    Topic::new(name, Utf8::of(), Nullable::or_empty(format.state_duration()))
}

/// The choices that the calculation leaves open.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Give a result only when the position changes
    #[arg(long)]
    pub no_intermediate: bool,

    /// What to do with a reading that is earlier than its sensor's latest
    #[arg(long, value_enum, ignore_case = true, value_name = "ACTION", default_value_t)]
    pub delayed: OnDelayed,
}

/// What to do with a delayed reading. None of these changes the sensor's state.
#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnDelayed {
    /// Set it aside with the cause, and go on
    #[default]
    DeadLetter,
    /// Skip it silently
    Drop,
    /// Stop in front of it
    Stop,
}

/// The job: readings in, durations out, with each sensor's run in the store `runs`.
pub fn topology(input: &Readings, store_format: Format, output: &Results, rules: Rules) -> Topology {
    let report = if rules.no_intermediate { Report::Switches } else { Report::EveryReading };
    let app = Topology::new();
    let runs = app.store("runs", Utf8::of(), store_format.state_duration());
    app.stream_by_key(input, "by-sensor", Utf8::of(), |key, state| Ok(sensor_of(key, state.as_ref())?))
        .process([runs.id()], move |context, id, state| {
            let Some(state) = state else {
                forget(context.store(runs)?, &id)?;
                context.forward(id, None);
                return Ok(());
            };
            match observe(context.store(runs)?, &state, report) {
                Ok(Some(lasted)) => context.forward(id, Some(lasted)),
                Ok(None) => {}
                Err(error) => rules.delayed.handle(error)?,
            }
            Ok(())
        })
        .to(output);
    app
}

impl OnDelayed {
    fn handle(self, error: Error) -> Result<(), BoxError> {
        match (self, &error) {
            (Self::Drop, Error::Delayed { .. }) => Ok(()),
            (Self::Stop, Error::Delayed { .. }) => Err(Fault::fatal(error)
                .with_help("to get past it, pass --delayed dead-letter or --delayed drop")
                .into()),
            _ => Err(error.into()),
        }
    }
}

/// Says of a reading that does not decode which format it looks like.
struct Recognizing(SharedCodec<SensorState>);

impl Codec for Recognizing {
    type Item = SensorState;

    fn format(&self) -> &str {
        self.0.format()
    }

    #[inline]
    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<SensorState, Fault> {
        self.0.decode(bytes, at).map_err(|fault| {
            match recognize(bytes).filter(|_| fault.kind() == FaultKind::BadRecord) {
                Some(Likeness::Format(other)) => {
                    fault.with_help(format!("it looks like {other}; pass --input-format {other}"))
                }
                Some(Likeness::Foreign(other)) => {
                    fault.with_help(format!("it looks like {other}, which sensors does not read"))
                }
                None => fault,
            }
        })
    }

    fn encode(&self, state: &SensorState, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        self.0.encode(state, out, at)
    }
}
