use super::{TopicKind, TopicNode, Topology};

impl Topology {
    /// Gives up the state in a store of an earlier version. Without this, a job that lacks the store is refused.
    ///
    /// Nothing is deleted, and the name cannot be used again until its changelog has been. The call may be removed
    /// once the job has started with it.
    ///
    /// ```
    /// # use tidemill_api::codecs::Utf8;
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (visits, copies) = (Topic::new("visits", Utf8, Utf8), Topic::new("copies", Utf8, Utf8));
    /// let app = Topology::new();
    /// app.retire_store("last-visit");
    /// app.stream(&visits).to(&copies);
    /// # TestDriver::new(app)?;
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn retire_store(&self, name: &str) {
        self.retire(TopicKind::Changelog, name);
    }

    /// The same for the unread records in a repartition topic, by the name of its operator.
    pub fn retire_repartition(&self, name: &str) {
        self.retire(TopicKind::Repartition, name);
    }

    fn retire(&self, kind: TopicKind, name: &str) {
        self.graph.borrow_mut().retired.push(TopicNode { name: name.to_owned(), kind });
    }
}
