use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{Producer as _, ThreadedProducer};
use tidemill_engine::log::{Batch, LogError, TopicInfo, Writer};

use crate::context::Context;
use crate::error::Failure;
use crate::ffi::{self, TopicHandle};

/// A producer with a thread of its own for reports, without which neither a flush nor an abort would end.
pub(crate) struct Producer {
    pub(crate) client: Rc<ThreadedProducer<Context>>,
    topics: HashMap<Arc<str>, TopicHandle>,
}

impl Producer {
    pub(crate) fn new(config: &ClientConfig, topics: &[TopicInfo]) -> Result<Self, LogError> {
        let open = || {
            let client = Rc::new(config.create_with_context(Context::default())?);
            let handle = |topic: &TopicInfo| {
                Ok((topic.name.clone(), TopicHandle::new(Rc::clone(&client), &topic.name)?))
            };
            Ok(Self { topics: topics.iter().map(handle).collect::<Result<_, Failure>>()?, client })
        };
        open().map_err(|failure: Failure| failure.during("set up the Kafka client"))
    }

    /// Waits until all is delivered. An empty queue alone does not show that it was.
    pub(crate) fn deliver(&self, time: Option<Duration>) -> Result<(), LogError> {
        let flushed = ffi::flush(&self.client, time);
        let failure = self.client.context().reports().failed_delivery.clone();
        failure.map_or(flushed, Err).map_err(|failure| self.root_cause(failure).during("write to Kafka"))
    }

    /// A producer that has failed answers every later call with the same vague error.
    pub(crate) fn root_cause(&self, failure: Failure) -> Failure {
        let fatal = self.client.client().fatal_error().map(|(code, reason)| Failure { code, reason });
        let delivery = self.client.context().reports().failed_delivery.clone();
        match failure.code {
            Code::State | Code::Fatal | Code::PurgeQueue | Code::PurgeInflight => {
                fatal.or(delivery).unwrap_or(failure)
            }
            _ => failure,
        }
    }
}

impl Writer for Producer {
    fn send(&mut self, topic: &str, records: &Batch) -> Result<(), LogError> {
        let handle = self
            .topics
            .get(topic)
            .ok_or_else(|| LogError::fatal(format!("{topic} was not opened for writing")))?;
        // Else a writer whose broker is away would take all its input before it said so.
        let failed = self.client.context().reports().failed_delivery.clone();
        let sent = failed.map_or_else(|| handle.produce(records), Err);
        sent.map_err(|failure| self.root_cause(failure).during(&format!("write to {topic}")))
    }

    fn flush(&mut self) -> Result<(), LogError> {
        // `message.timeout.ms` bounds the wait.
        self.deliver(None)
    }
}
