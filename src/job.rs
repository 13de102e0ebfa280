//! Wires the duration logic to topics, formats and a store.

use sensors_formats::{Format, recognize};
use sensors_logic::{Error, Report, Run, forget, observe, sensor_of};
use sensors_model::{SensorId, SensorState, StateDuration};
use tidemill::codecs::{Nullable, Utf8};
use tidemill::log::RecordTime;
use tidemill::{BoxError, Codec, Decoding, Encoding, Fault, FaultKind, SharedCodec, Topic, Topology};

/// A topic of readings. The key is optional, and no value is a tombstone.
pub type Readings = Topic<Option<SensorId>, Option<SensorState>>;

/// A topic of results by sensor. No value is a tombstone.
pub type Results = Topic<SensorId, Option<StateDuration>>;

/// The topic `name`, holding readings by this codec.
pub fn readings(name: &str, codec: SharedCodec<SensorState>) -> Readings {
    Topic::new(name, Nullable::new(Utf8::of()), Nullable::or_empty(Recognizing(codec)))
        .ordered_by(|_, state| Some(RecordTime(state.as_ref()?.reading.time.as_millisecond())))
}

/// The topic `name`, holding results by this codec.
pub fn results(name: &str, codec: SharedCodec<StateDuration>) -> Results {
    Topic::new(name, Utf8::of(), Nullable::or_empty(codec))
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
pub fn topology(input: &Readings, store: SharedCodec<Run>, output: &Results, rules: Rules) -> Topology {
    let report = if rules.no_intermediate { Report::Switches } else { Report::EveryReading };
    let app = Topology::new();
    let runs = app.store("runs", Utf8::of(), store);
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

impl Recognizing {
    #[cold]
    fn explain(&self, fault: Fault, bytes: &[u8]) -> Fault {
        match recognize(bytes).filter(|_| fault.kind() == FaultKind::BadRecord) {
            Some(other) if other.name() != self.format() => {
                let registry = if other.is_confluent() { " and --schema-registry URL" } else { "" };
                fault.with_help(format!("it looks like {other}; pass --input-format {other}{registry}"))
            }
            Some(Format::Avro) => {
                fault.with_help("if it was written with another schema, pass --writer-schema FILE")
            }
            _ => fault,
        }
    }
}

impl Codec for Recognizing {
    type Item = SensorState;

    fn format(&self) -> &str {
        self.0.format()
    }

    #[inline]
    fn decode(&self, bytes: &[u8], at: &Decoding<'_>) -> Result<SensorState, Fault> {
        self.0.decode(bytes, at).map_err(|fault| self.explain(fault, bytes))
    }

    fn encode(&self, state: &SensorState, out: &mut Vec<u8>, at: &mut Encoding<'_>) -> Result<(), Fault> {
        self.0.encode(state, out, at)
    }
}
