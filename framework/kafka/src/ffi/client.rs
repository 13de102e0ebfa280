//! Calls on a client as a whole.

use std::ffi::{CStr, CString, c_int};
use std::ptr::{self, NonNull};
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::client::{Client, DefaultClientContext};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{Producer as _, ThreadedProducer};

use super::{c_string, check, millis};
use crate::consumer::Consumer;
use crate::context::Context;
use crate::error::Failure;

/// Waits until the producer's queue is empty. The safe `flush` moves in steps of 100 ms.
pub(crate) fn flush(producer: &ThreadedProducer<Context>, time: Option<Duration>) -> Result<(), Failure> {
    // SAFETY: the client is alive.
    check(unsafe { sys::rd_kafka_flush(producer.client().native_ptr(), time.map_or(-1, millis)) })
}

/// Waits for a broker to answer a request about no topic. The safe call asks about one topic or about all.
pub(crate) fn ping(client: &Client<Context>, time: Duration) -> bool {
    let mut metadata = ptr::null();
    // SAFETY: the client is alive, and on success the metadata is ours to free.
    unsafe {
        let answered = check(sys::rd_kafka_metadata(
            client.native_ptr(),
            0,
            ptr::null_mut(),
            &mut metadata,
            millis(time),
        ))
        .is_ok();
        if answered {
            sys::rd_kafka_metadata_destroy(metadata);
        }
        answered
    }
}

/// Connects now. librdkafka would look for a coordinator only when a timer fires, up to a second later.
pub(crate) fn connect(client: &Client<Context>, time: Duration) {
    // The first answer closes the connection that it came on, so it takes a second one.
    _ = ping(client, time / 2) && ping(client, time / 2);
}

/// The id that the cluster gave a topic when it was created. The wrapper has no call for it.
pub(crate) fn topic_id(
    client: &Client<DefaultClientContext>,
    name: &str,
    time: Duration,
) -> Result<u128, Failure> {
    let (client, name) = (client.native_ptr(), c_string(name)?);
    // SAFETY: the client is alive, and the request copies its arguments. All that is read belongs to the event,
    // which is checked before use and destroyed afterwards. A late answer to a destroyed queue is dropped.
    unsafe {
        let queue = sys::rd_kafka_queue_new(client);
        let names = sys::rd_kafka_TopicCollection_of_topic_names(&mut name.as_ptr(), 1);
        sys::rd_kafka_DescribeTopics(client, names, ptr::null(), queue);
        sys::rd_kafka_TopicCollection_destroy(names);
        let event = NonNull::new(sys::rd_kafka_queue_poll(queue, millis(time)));
        let id = event.ok_or(Code::OperationTimedOut.into()).and_then(|event| {
            check(sys::rd_kafka_event_error(event.as_ptr()))?;
            let (result, mut count) = (sys::rd_kafka_event_DescribeTopics_result(event.as_ptr()), 0);
            let topics = sys::rd_kafka_DescribeTopics_result_topics(result, &mut count);
            let topic = (count == 1).then(|| *topics).ok_or(Code::UnknownTopicOrPartition)?;
            check(sys::rd_kafka_error_code(sys::rd_kafka_TopicDescription_error(topic)))?;
            let id = sys::rd_kafka_TopicDescription_topic_id(topic);
            let half = |bits: i64| u128::from(bits.cast_unsigned());
            Ok(half(sys::rd_kafka_Uuid_most_significant_bits(id)) << 64
                | half(sys::rd_kafka_Uuid_least_significant_bits(id)))
        });
        event.inspect(|event| sys::rd_kafka_event_destroy(event.as_ptr()));
        sys::rd_kafka_queue_destroy(queue);
        id
    }
}

/// The generation of the group that the consumer belongs to, or -1.
pub(crate) fn generation(consumer: &Consumer) -> i32 {
    // SAFETY: the client is alive, and the copy of the metadata is ours to free.
    unsafe {
        let metadata = sys::rd_kafka_consumer_group_metadata(consumer.client().native_ptr());
        if metadata.is_null() {
            return -1;
        }
        let generation = sys::rd_kafka_consumer_group_metadata_generation_id(metadata);
        sys::rd_kafka_consumer_group_metadata_destroy(metadata);
        generation
    }
}

/// Runs `call`, and counts the lines of this facility that the client logs meanwhile, debug lines too.
/// They go to a queue of their own, so that all are counted when it returns. Afterwards it logs at `level`.
pub(crate) fn count_logs<T>(
    client: &Client<Context>,
    level: RDKafkaLogLevel,
    facility: &CStr,
    call: impl FnOnce() -> T,
) -> (T, usize) {
    let (client, mut count) = (client.native_ptr(), 0);
    // SAFETY: the client is alive and has a log queue. An event's texts are read before it is destroyed.
    unsafe {
        let queue = sys::rd_kafka_queue_new(client);
        sys::rd_kafka_set_log_queue(client, queue);
        sys::rd_kafka_set_log_level(client, RDKafkaLogLevel::Debug as c_int);
        let result = call();
        sys::rd_kafka_set_log_level(client, level as c_int);
        sys::rd_kafka_set_log_queue(client, ptr::null_mut());
        while let Some(event) = NonNull::new(sys::rd_kafka_queue_poll(queue, 0)) {
            let (mut from, mut text, mut severity) = (ptr::null(), ptr::null(), 0);
            let is_log = sys::rd_kafka_event_log(event.as_ptr(), &mut from, &mut text, &mut severity) == 0;
            count += usize::from(is_log && CStr::from_ptr(from) == facility);
            sys::rd_kafka_event_destroy(event.as_ptr());
        }
        sys::rd_kafka_queue_destroy(queue);
        (result, count)
    }
}

/// The id under which the group knows this consumer. It is empty while there is none.
pub(crate) fn member_id(client: &Client<Context>) -> CString {
    // SAFETY: the client is alive, and the string is ours to free.
    unsafe {
        let Some(id) = NonNull::new(sys::rd_kafka_memberid(client.native_ptr())) else {
            return CString::default();
        };
        let copy = CStr::from_ptr(id.as_ptr()).to_owned();
        sys::rd_kafka_mem_free(client.native_ptr(), id.as_ptr().cast());
        copy
    }
}
