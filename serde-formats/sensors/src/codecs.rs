use std::sync::Arc;

use sensors_model::{SensorState, StateDuration};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tidemill_api::codecs::{Via, WireForm};
use tidemill_api::{Codec, Fault, SharedCodec};
use tidemill_avro::{Avro, AvroSchema};
use tidemill_confluent::{Confluent, Registry};
use tidemill_json::Json;
use tidemill_protobuf::Protobuf;

use crate::{Format, avro, json, protobuf};

/// Makes the codec of a format, given the schemas from outside that some formats need.
#[derive(Clone, Default)]
pub struct Codecs {
    /// For the Confluent formats.
    pub registry: Option<Registry>,
    /// Avro schemas besides ours that `avro` messages may have been written with.
    pub writer_schemas: Vec<AvroSchema>,
}

impl Codecs {
    /// The codec for readings. It fails for a Confluent format if there is no registry.
    pub fn sensor_state(&self, format: Format) -> Result<SharedCodec<SensorState>, Fault> {
        self.codec::<SensorState>(format)
    }

    /// The codec for results and for the store. It fails for a Confluent format if there is no registry.
    pub fn state_duration(&self, format: Format) -> Result<SharedCodec<StateDuration>, Fault> {
        self.codec::<StateDuration>(format)
    }

    fn codec<M: Message>(&self, format: Format) -> Result<SharedCodec<M>, Fault> {
        let registry = || {
            let fault = Fault::fatal(format!("the format {format} needs a schema registry"));
            self.registry.as_ref().ok_or_else(|| fault.with_help("pass --schema-registry URL"))
        };
        Ok(match format {
            Format::Protobuf => shared(Protobuf::<M::Protobuf>::new()),
            Format::Json => shared(Json::<M::Json>::flavour(format.name())),
            Format::JsonIso => shared(Json::<M::JsonIso>::flavour(format.name())),
            Format::Avro => shared(Avro::<M::Avro>::new(M::avro_schema()).also_reading(&self.writer_schemas)),
            Format::ConfluentProtobuf => shared(Confluent::protobuf(
                registry()?,
                Protobuf::<M::Protobuf>::new(),
                M::PROTOBUF_NAME,
                &protobuf::FILES,
            )?),
            Format::ConfluentJson => {
                shared(Confluent::json(registry()?, Json::<M::Json>::new(), M::JSON_SCHEMA))
            }
            Format::ConfluentAvro => shared(Confluent::<M::Avro>::avro(registry()?, M::avro_schema())),
        })
    }
}

fn shared<W: WireForm>(codec: impl Codec<Item = W>) -> SharedCodec<W::Model> {
    Arc::new(Via(codec))
}

/// A model type's form and schema in each format.
trait Message: Sized + 'static {
    type Protobuf: WireForm<Model = Self> + prost::Message + Default;
    type Json: WireForm<Model = Self> + Serialize + DeserializeOwned;
    type JsonIso: WireForm<Model = Self> + Serialize + DeserializeOwned;
    type Avro: WireForm<Model = Self> + Serialize + DeserializeOwned;

    const PROTOBUF_NAME: &str;
    const JSON_SCHEMA: &str;

    fn avro_schema() -> &'static AvroSchema;
}

impl Message for SensorState {
    type Protobuf = protobuf::SensorState;
    type Json = json::State<false>;
    type JsonIso = json::State<true>;
    type Avro = avro::SensorState;

    const PROTOBUF_NAME: &str = "fillmore_labs.kafka.sensors.proto.v1.SensorState";
    const JSON_SCHEMA: &str = include_str!("../schemas/sensor_state.schema.json");

    fn avro_schema() -> &'static AvroSchema {
        &avro::SENSOR_STATE
    }
}

impl Message for StateDuration {
    type Protobuf = protobuf::StateDuration;
    type Json = json::Lasted<false>;
    type JsonIso = json::Lasted<true>;
    type Avro = avro::StateDuration;

    const PROTOBUF_NAME: &str = "fillmore_labs.kafka.sensors.proto.v1.StateDuration";
    const JSON_SCHEMA: &str = include_str!("../schemas/state_duration.schema.json");

    fn avro_schema() -> &'static AvroSchema {
        &avro::STATE_DURATION
    }
}
