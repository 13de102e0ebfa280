//! What a stream knows of how its records are written and placed.

use std::marker::PhantomData;
use std::sync::Arc;

use tidemill_api::{Codec, Decoding, Encoding, Fault, SharedCodec};

use super::{Stream, Topology};
use crate::coding::Codecs;
use crate::topic::Partitioner;

/// The default is for keys that an operator has just made.
pub(crate) struct Keys<K> {
    pub(crate) codec: Option<SharedCodec<K>>,
    /// Whether they are those by which the records were placed.
    pub(crate) are_at_home: bool,
    /// What placed them, if not the hash of their bytes.
    pub(crate) partitioner: Option<Partitioner<K>>,
}

impl<K> Keys<K> {
    pub(crate) fn at_home(codec: SharedCodec<K>, partitioner: Option<Partitioner<K>>) -> Self {
        Self { codec: Some(codec), are_at_home: true, partitioner }
    }

    pub(crate) fn merge(&self, other: &Self) -> Self {
        let first = if self.codec.is_some() { self } else { other };
        Self { are_at_home: self.are_at_home && other.are_at_home, ..first.clone() }
    }
}

impl<K> Default for Keys<K> {
    fn default() -> Self {
        Self { codec: None, are_at_home: false, partitioner: None }
    }
}

impl<K> Clone for Keys<K> {
    fn clone(&self) -> Self {
        Self {
            codec: self.codec.clone(),
            are_at_home: self.are_at_home,
            partitioner: self.partitioner.clone(),
        }
    }
}

impl<K: 'static, V: 'static> Stream<'_, K, V> {
    /// Says how to write the keys, should a store or a repartition topic follow.
    ///
    /// A stream knows the codecs of its topic until an operator replaces the keys or the values.
    /// A job that needs a codec which it lacks does not start, and names the operator.
    pub fn with_key_codec(mut self, codec: impl Codec<Item = K>) -> Self {
        self.keys.codec = Some(Arc::new(codec));
        self
    }

    /// Says how to write the values. See [`with_key_codec`](Self::with_key_codec).
    pub fn with_value_codec(mut self, codec: impl Codec<Item = V>) -> Self {
        self.values = Some(Arc::new(codec));
        self
    }

    /// The codec of the keys, without which the operator `name` is a mistake.
    pub(crate) fn key_codec_for(&self, name: &str) -> SharedCodec<K> {
        self.topology.need(self.keys.codec.clone(), name, "key")
    }

    /// The codec of the values, without which the operator `name` is a mistake.
    pub(crate) fn value_codec_for(&self, name: &str) -> SharedCodec<V> {
        self.topology.need(self.values.clone(), name, "value")
    }

    pub(crate) fn codecs_for(&self, name: &str) -> Codecs<K, V> {
        Codecs { key: self.key_codec_for(name), value: self.value_codec_for(name) }
    }
}

impl Topology {
    /// The codec of a `half`, "key" or "value", without which the operator `name` is a mistake.
    pub(crate) fn need<T: 'static>(
        &self,
        codec: Option<SharedCodec<T>>,
        name: &str,
        half: &str,
    ) -> SharedCodec<T> {
        codec.unwrap_or_else(|| {
            self.mistake(format!(
                "{name} needs a codec for its {half}s; call with_{half}_codec in front of it"
            ));
            Arc::new(Missing(PhantomData))
        })
    }
}

/// Lets the building of a topology go on. The job does not start.
struct Missing<T>(PhantomData<fn() -> T>);

impl<T: 'static> Codec for Missing<T> {
    type Item = T;

    fn format(&self) -> &str {
        "missing"
    }

    fn decode(&self, _: &[u8], _: &Decoding<'_>) -> Result<T, Fault> {
        Err(Fault::fatal("there is no codec"))
    }

    fn encode(&self, _: &T, _: &mut Vec<u8>, _: &mut Encoding<'_>) -> Result<(), Fault> {
        Err(Fault::fatal("there is no codec"))
    }
}
