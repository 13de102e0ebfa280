use std::ffi::{CStr, CString, c_void};
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::thread::{self, Thread};

use rdkafka::bindings as sys;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode as Code;
use tidemill_api::{Header, HeadersBuf};
use tidemill_engine::log::{Batch, Offset, Partition, Record, RecordTime, TopicPartition};

use super::{bytes, c_string, check};
use crate::consumer::Consumer;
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
