use std::sync::Arc;

use super::{Table, View};
use crate::log::RecordTime;
use crate::operators::Source;
use crate::{Error, TestDriver};

/// A handle by which a [`TestDriver`] reads a table's rows. See [`Table::probe`].
pub struct Probe<K, V> {
    view: View<K, V>,
    /// A source of the table's tasks. Unlike its index, it cannot be mistaken for one of another topology.
    source: Arc<dyn Source>,
}

impl<K: 'static, V: 'static> Table<'_, K, V> {
    /// A handle for reading rows in a test. It changes nothing in the job.
    ///
    /// ```
    /// # use tidemill_api::codecs::{Int64, Nullable, Utf8};
    /// # use tidemill_engine::{TestDriver, Topic, Topology};
    /// # let (app, stock) = (Topology::new(), Topic::new("stock", Utf8, Nullable::new(Int64)));
    /// let in_stock = app.table("in-stock", &stock).probe();
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&stock, "tea", 4)?;
    /// assert_eq!(driver.row(&in_stock, "tea")?, Some(4));
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn probe(&self) -> Probe<K, V> {
        let view = self.view_for("a probe");
        let graph = self.changes.topology.graph.borrow();
        Probe { view, source: graph.sources[self.changes.sources[0].0].source.clone() }
    }
}

impl TestDriver {
    /// The value of a table's row, in whichever task has it.
    pub fn row<K, V>(&mut self, table: &Probe<K, V>, key: impl Into<K>) -> Result<Option<V>, Error> {
        self.find_row(table, &key.into(), None)
    }

    /// The same as of some time, if the table is versioned.
    pub fn row_at<K, V>(
        &mut self,
        table: &Probe<K, V>,
        key: impl Into<K>,
        time: RecordTime,
    ) -> Result<Option<V>, Error> {
        self.find_row(table, &key.into(), Some(time))
    }

    fn find_row<K, V>(
        &mut self,
        table: &Probe<K, V>,
        key: &K,
        time: Option<RecordTime>,
    ) -> Result<Option<V>, Error> {
        let (job, tasks) = (&*self.engine.job, &mut self.engine.worker.tasks.open);
        let plan = job.plans.iter().position(|plan| {
            plan.sources.iter().any(|id| Arc::ptr_eq(&job.graph.sources[id.0].source, &table.source))
        });
        let plan = plan.ok_or_else(|| Error::Topology("the table belongs to another topology".into()))?;
        let mut rows = tasks
            .iter_mut()
            .filter(|task| task.plan == plan)
            .filter_map(|task| task.inspect(job, |scope| (table.view)(key, time, scope)).transpose());
        let row = rows.next().transpose().map_err(|fault| Error::of_store("behind the table", fault))?;
        Ok(row.map(|row| row.value))
    }
}
