//! The calls that the safe wrapper lacks or makes slowly. All of the project's `unsafe` is here.
//!
//! Each handle keeps its client alive, as librdkafka demands.
#![allow(unsafe_code)]

mod client;
mod queue;
mod topic;

use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::error::RDKafkaErrorCode as Code;

pub(crate) use self::client::{connect, count_logs, flush, generation, member_id, ping, topic_id};
pub(crate) use self::queue::{Notice, PartitionQueue};
pub(crate) use self::topic::TopicHandle;
use crate::error::Failure;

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
