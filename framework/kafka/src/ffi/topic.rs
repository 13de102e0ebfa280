use std::ffi::CStr;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use rdkafka::bindings as sys;
use rdkafka::bindings::rd_kafka_vtype_t as Field;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{Producer as _, ThreadedProducer};
use tidemill_api::{Header, Headers};
use tidemill_engine::log::Batch;

use super::{c_string, pointer};
use crate::context::Context;
use crate::error::Failure;

/// A topic to produce to. The safe `send` looks the topic up by name for every record.
pub(crate) struct TopicHandle {
    topic: NonNull<sys::rd_kafka_topic_t>,
    producer: Arc<ThreadedProducer<Context>>,
}

impl TopicHandle {
    pub(crate) fn new(producer: Arc<ThreadedProducer<Context>>, name: &str) -> Result<Self, Failure> {
        let name = c_string(name)?;
        // SAFETY: the client is alive and the name is terminated.
        let topic = unsafe {
            sys::rd_kafka_topic_new(producer.client().native_ptr(), name.as_ptr(), ptr::null_mut())
        };
        // SAFETY: this reads a thread-local number.
        let topic = NonNull::new(topic).ok_or_else(|| Code::from(unsafe { sys::rd_kafka_last_error() }))?;
        Ok(Self { topic, producer })
    }

    /// Queues copies of the records, waiting while the queue is full. `rd_kafka_produce_batch` would lose timestamps.
    pub(crate) fn produce(&self, records: &Batch) -> Result<(), Failure> {
        use sys::rd_kafka_vu_s__bindgen_ty_1 as Value;
        let memory = |bytes: Option<&[u8]>| sys::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 {
            ptr: pointer(bytes).cast_mut(),
            size: bytes.map_or(0, <[u8]>::len),
        };
        let mut fields = [
            (Field::RD_KAFKA_VTYPE_RKT, Value { rkt: self.topic.as_ptr() }),
            (
                Field::RD_KAFKA_VTYPE_MSGFLAGS,
                Value { i: sys::RD_KAFKA_MSG_F_COPY | sys::RD_KAFKA_MSG_F_BLOCK },
            ),
            (Field::RD_KAFKA_VTYPE_PARTITION, Value { i32_: 0 }),
            (Field::RD_KAFKA_VTYPE_TIMESTAMP, Value { i64_: 0 }),
            (Field::RD_KAFKA_VTYPE_KEY, Value { mem: memory(None) }),
            (Field::RD_KAFKA_VTYPE_VALUE, Value { mem: memory(None) }),
            (Field::RD_KAFKA_VTYPE_HEADERS, Value { headers: ptr::null_mut() }),
        ]
        .map(|(vtype, u)| sys::rd_kafka_vu_t { vtype, u });

        let client = self.producer.client().native_ptr();
        for record in records.iter() {
            let headers = new_headers(record.headers);
            fields[2].u.i32_ = record.partition.0.cast_signed();
            // librdkafka would replace 0 by the time of day. The next millisecond is closer.
            fields[3].u.i64_ = if record.time.0 == 0 { 1 } else { record.time.0 };
            fields[4].u.mem = memory(record.key);
            fields[5].u.mem = memory(record.value);
            fields[6].u.headers = headers;
            // SAFETY: each field holds what its type says, and the bytes are copied during the call.
            // The headers pass to librdkafka on success alone, and an error is ours to free.
            unsafe {
                let error = sys::rd_kafka_produceva(client, fields.as_ptr(), fields.len());
                if !error.is_null() {
                    let reason =
                        CStr::from_ptr(sys::rd_kafka_error_string(error)).to_string_lossy().into_owned();
                    let code = sys::rd_kafka_error_code(error).into();
                    sys::rd_kafka_error_destroy(error);
                    if !headers.is_null() {
                        sys::rd_kafka_headers_destroy(headers);
                    }
                    return Err(Failure { code, reason });
                }
            }
        }
        Ok(())
    }
}

impl Drop for TopicHandle {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and its client is still alive.
        unsafe { sys::rd_kafka_topic_destroy(self.topic.as_ptr()) }
    }
}

/// A list that the caller owns, or null if there are no headers.
#[inline]
fn new_headers(headers: Headers<'_>) -> *mut sys::rd_kafka_headers_t {
    if headers.packed().is_empty() {
        return ptr::null_mut();
    }
    // SAFETY: names and values are copied, with the lengths given.
    unsafe {
        let list = sys::rd_kafka_headers_new(headers.count());
        for Header { name, value } in headers {
            let (name_len, value_len) =
                (name.len().cast_signed(), value.map_or(0, <[u8]>::len).cast_signed());
            sys::rd_kafka_header_add(list, name.as_ptr().cast(), name_len, pointer(value), value_len);
        }
        list
    }
}
