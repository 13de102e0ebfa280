//! The calls that the safe wrapper lacks or makes slowly. All of the project's `unsafe` is here.
//!
//! Each handle keeps its client alive, as librdkafka demands.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::bindings::rd_kafka_vtype_t as Field;
use rdkafka::client::{Client, DefaultClientContext};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{Producer as _, ThreadedProducer};
use tidemill_api::{Header, Headers, HeadersBuf};
use tidemill_engine::log::{Batch, Offset, Partition, Record, RecordTime, TopicPartition};

use crate::consumer::Consumer;
use crate::context::Context;
use crate::error::Failure;

const DRAIN_MESSAGES: usize = 1024;

/// What a partition's queue holds besides records.
pub(crate) enum Notice {
    /// All up to this offset has been delivered, and no more can be read for now.
    End(Offset),
    Error(Failure),
}

/// The fetched records of one partition. It unparks the thread that made it when some arrive.
pub(crate) struct PartitionQueue {
    queue: NonNull<sys::rd_kafka_queue_t>,
    topic: CString,
    partition: Partition,
    headers: HeadersBuf,
    /// Boxed because the callback holds its address.
    _sleeper: Box<Thread>,
    consumer: Rc<Consumer>,
}

impl PartitionQueue {
    pub(crate) fn split(consumer: Rc<Consumer>, at: &TopicPartition) -> Result<Self, Failure> {
        unsafe extern "C" fn unpark(_: *mut sys::rd_kafka_t, sleeper: *mut c_void) {
            // SAFETY: the queue owns the box, and disables this callback before it frees it.
            unsafe { &*sleeper.cast::<Thread>() }.unpark();
        }

        let (topic, sleeper) = (c_string(&at.topic)?, Box::new(thread::current()));
        // SAFETY: the client is alive, the name is terminated, and the queue is checked before use.
        let queue = unsafe {
            let client = consumer.client().native_ptr();
            let queue =
                sys::rd_kafka_queue_get_partition(client, topic.as_ptr(), at.partition.0.cast_signed());
            let queue = NonNull::new(queue).ok_or(Code::UnknownPartition)?;
            sys::rd_kafka_queue_forward(queue.as_ptr(), ptr::null_mut());
            sys::rd_kafka_queue_cb_event_enable(
                queue.as_ptr(),
                Some(unpark),
                (&raw const *sleeper).cast_mut().cast(),
            );
            queue
        };
        Ok(Self {
            queue,
            topic,
            partition: at.partition,
            headers: HeadersBuf::default(),
            _sleeper: sleeper,
            consumer,
        })
    }

    /// Copies some of the waiting records, without waiting for more.
    pub(crate) fn drain(&mut self, into: &mut Batch) -> Vec<Notice> {
        let mut messages = [ptr::null_mut(); DRAIN_MESSAGES];
        // SAFETY: the array has the length that is passed. This is not the main queue, whose rebalances it would swallow.
        let count = unsafe {
            sys::rd_kafka_consume_batch_queue(self.queue.as_ptr(), 0, messages.as_mut_ptr(), DRAIN_MESSAGES)
        };
        let mut notices = Vec::new();
        for &message in &messages[..count.try_into().unwrap_or(0)] {
            // SAFETY: each message is ours until it is destroyed, and nothing of it is kept past that.
            unsafe {
                notices.extend(self.copy(&*message, into).err());
                sys::rd_kafka_message_destroy(message);
            }
        }
        notices
    }

    /// # Safety
    /// The message must be one that librdkafka has fetched.
    #[inline]
    unsafe fn copy(&mut self, message: &sys::rd_kafka_message_t, into: &mut Batch) -> Result<(), Notice> {
        let offset = Offset(message.offset.max(0).unsigned_abs());
        // SAFETY: the pointers and lengths are librdkafka's own, and the payload of an error is its text.
        unsafe {
            let (key, value) = (bytes(message.key, message.key_len), bytes(message.payload, message.len));
            match message.err {
                sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR => {}
                sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR__PARTITION_EOF => {
                    return Err(Notice::End(offset));
                }
                code => {
                    let reason = String::from_utf8_lossy(value.unwrap_or_default()).into_owned();
                    return Err(Notice::Error(Failure { code: code.into(), reason }));
                }
            }
            copy_headers(message, &mut self.headers).map_err(Notice::Error)?;
            let time = RecordTime(sys::rd_kafka_message_timestamp(message, ptr::null_mut()));
            into.push(&Record {
                partition: self.partition,
                offset,
                time,
                key,
                value,
                headers: self.headers.view(),
            });
        }
        Ok(())
    }

    /// Where the partition ended at the last fetch.
    pub(crate) fn last_known_end(&self) -> Offset {
        let (client, mut start, mut end) = (self.consumer.client().native_ptr(), 0, 0);
        // SAFETY: the client is alive and the name is terminated. On failure the zeros stay.
        unsafe {
            sys::rd_kafka_get_watermark_offsets(
                client,
                self.topic.as_ptr(),
                self.partition.0.cast_signed(),
                &mut start,
                &mut end,
            )
        };
        Offset(end.max(0).unsigned_abs())
    }
}

impl Drop for PartitionQueue {
    fn drop(&mut self) {
        // SAFETY: the callback runs under the queue's lock, so none is running once it is disabled.
        unsafe {
            sys::rd_kafka_queue_cb_event_enable(self.queue.as_ptr(), None, ptr::null_mut());
            sys::rd_kafka_queue_destroy(self.queue.as_ptr());
        }
    }
}

/// # Safety
/// The message must be one that librdkafka has fetched.
#[inline]
unsafe fn copy_headers(message: &sys::rd_kafka_message_t, into: &mut HeadersBuf) -> Result<(), Failure> {
    into.clear();
    let mut headers = ptr::null_mut();
    // SAFETY: the headers belong to the message, names are terminated, and values have the length given.
    unsafe {
        match sys::rd_kafka_message_headers(message, &mut headers) {
            sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR__NOENT => return Ok(()),
            code => check(code)?,
        }
        for index in 0..sys::rd_kafka_header_cnt(headers) {
            let (mut name, mut value, mut len) = (ptr::null(), ptr::null(), 0);
            check(sys::rd_kafka_header_get_all(headers, index, &mut name, &mut value, &mut len))?;
            into.push(Header { name: CStr::from_ptr(name).to_bytes(), value: bytes(value, len) });
        }
    }
    Ok(())
}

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

/// # Safety
/// Unless it is null, `start` must point to `len` bytes that live for `'a`.
#[inline]
unsafe fn bytes<'a>(start: *const c_void, len: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller vouches for it.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), len) })
}

#[inline]
fn pointer(bytes: Option<&[u8]>) -> *const c_void {
    bytes.map_or(ptr::null(), |bytes| bytes.as_ptr().cast())
}

fn millis(time: Duration) -> c_int {
    time.as_millis().try_into().unwrap_or(c_int::MAX)
}

fn c_string(name: &str) -> Result<CString, Failure> {
    CString::new(name).map_err(|_| Code::InvalidTopic.into())
}

fn check(code: sys::rd_kafka_resp_err_t) -> Result<(), Failure> {
    match code {
        sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR => Ok(()),
        code => Err(Code::from(code).into()),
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
