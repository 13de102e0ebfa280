use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::{KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{Producer as _, ThreadedProducer};
use rdkafka::{ClientConfig, TopicPartitionList};
use tidemill_engine::log::{Batch, LogError, TopicInfo, Writer};

use crate::context::Context;
use crate::error::{Failure, PATIENCE};
use crate::ffi::{self, TopicHandle};

const MAX_ADDED_TOPICS: usize = 1024;

/// A producer with a thread of its own for reports, without which neither a flush nor an abort would end.
pub(crate) struct Producer {
    pub(crate) client: Arc<ThreadedProducer<Context>>,
    topics: HashMap<Arc<str>, TopicHandle>,
    /// Those that records have named.
    added: HashMap<Arc<str>, TopicHandle>,
    /// To a thread that makes the calls which may never return.
    calls: Option<mpsc::Sender<Box<dyn FnOnce() + Send>>>,
}

impl Producer {
    pub(crate) fn new(config: &ClientConfig, topics: &[TopicInfo]) -> Result<Self, LogError> {
        let open = || {
            let client = Arc::new(config.create_with_context(Context::default())?);
            let handle = |topic: &TopicInfo| {
                Ok((topic.name.clone(), TopicHandle::new(Arc::clone(&client), &topic.name)?))
            };
            Ok(Self {
                topics: topics.iter().map(handle).collect::<Result<_, Failure>>()?,
                client,
                added: HashMap::new(),
                calls: None,
            })
        };
        open().map_err(|failure: Failure| failure.during("set up the Kafka client"))
    }

    pub(crate) fn add_output(&mut self, topic: &Arc<str>) -> Result<(), LogError> {
        if !self.added.contains_key(topic) {
            // Records that are queued keep their topic alive by themselves.
            if self.added.len() == MAX_ADDED_TOPICS {
                self.added.clear();
            }
            let handle = TopicHandle::new(self.client.clone(), topic);
            self.added.insert(
                topic.clone(),
                handle.map_err(|failure| failure.during(&format!("write to {topic}")))?,
            );
        }
        Ok(())
    }

    /// Waits until all is delivered. An empty queue alone does not show that it was.
    pub(crate) fn deliver(&self, time: Option<Duration>) -> Result<(), LogError> {
        let flushed = ffi::flush(&self.client, time);
        let failure = self.client.context().reports().failed_delivery.clone();
        failure.map_or(flushed, Err).map_err(|failure| self.root_cause(failure).during("write to Kafka"))
    }

    /// Gives `None` if librdkafka has not answered in time. The producer must then be dropped.
    ///
    /// The call ignores its timeout while it waits for the group's coordinator, and if that broker has left
    /// the cluster, it can wait for ever.
    pub(crate) fn send_offsets(
        &mut self,
        offsets: TopicPartitionList,
        standing: ConsumerGroupMetadata,
    ) -> Option<KafkaResult<()>> {
        if self.calls.is_none() {
            let (calls, incoming) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
            let serve = move || incoming.into_iter().for_each(|call| call());
            self.calls = thread::Builder::new().name("offsets".into()).spawn(serve).ok().map(|_| calls);
        }
        let (client, (answer, answered)) = (self.client.clone(), mpsc::sync_channel(1));
        let call = move || {
            let sent = client.send_offsets_to_transaction(&offsets, &standing, PATIENCE);
            drop(client);
            drop(answer.send(sent));
        };
        self.calls.as_ref()?.send(Box::new(call)).ok()?;
        answered.recv_timeout(PATIENCE).ok()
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
            .or_else(|| self.added.get(topic))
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
