use std::sync::Arc;
use std::time::Duration;

use tidemill_api::BoxError;

use super::alarms::Alarms;
use super::punctuation::Punctuation;
use super::{Context, TimeBase, Timers, Wiring};
use crate::log::millis;
use crate::{StoreId, Stream};

/// A processor from records of `K` and `V` to records of `K2` and `V2`, as it is built. See [`Stream::processor`].
#[must_use = "a processor does nothing until `process` is called"]
pub struct Processor<'t, K, V, K2, V2> {
    input: Stream<'t, K, V>,
    stores: Vec<StoreId>,
    alarms: Alarms<K2, V2>,
    punctuations: Vec<Punctuation<K2, V2>>,
}

impl<'t, K: 'static, V: 'static> Stream<'t, K, V> {
    /// Begins a processor that time sets off as well as records. All its handlers can use these `stores` and forward.
    ///
    /// If a handler for time fails, or anything further on does, only that call is undone, and it leaves a dead letter.
    /// [`Topology::timers`](crate::Topology::timers) and [`Processor::every`] have examples.
    pub fn processor<K2: 'static, V2: 'static>(
        self,
        stores: impl IntoIterator<Item = StoreId>,
    ) -> Processor<'t, K, V, K2, V2> {
        let stores = stores.into_iter().collect();
        Processor { input: self, stores, alarms: Alarms::default(), punctuations: Vec::new() }
    }
}

impl<'t, K: 'static, V: 'static, K2: 'static, V2: 'static> Processor<'t, K, V, K2, V2> {
    /// Calls `handler` in each task once per `interval`. Intervals that pass together give one call.
    ///
    /// By stream time, the first call follows the task's first record, and the others follow each record that reaches
    /// a new multiple of the interval. By the wall clock, they count from the task's start.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tidemill_api::codecs::{Int64, Utf8};
    /// # use tidemill_api::{KeyValueStore, OrderedStore};
    /// # use tidemill_engine::{TestDriver, TimeBase, Topic, Topology};
    /// # let (prices, ticker) = (Topic::new("p", Utf8, Int64), Topic::new("t", Utf8, Int64));
    /// # let app = Topology::new();
    /// let latest = app.store("latest", Utf8, Int64);
    /// app.stream(&prices)
    ///     .processor([latest.id()])
    ///     .every(Duration::from_secs(60), TimeBase::Wall, move |context| {
    ///         let all: Result<Vec<_>, _> = context.store(latest)?.range(..)?.collect();
    ///         all?.into_iter().for_each(|(product, price)| context.forward(product, price));
    ///         Ok(())
    ///     })
    ///     .process(move |context, product, price| Ok(context.store(latest)?.put(&product, price)?))
    ///     .to(&ticker);
    ///
    /// let mut driver = TestDriver::new(app)?;
    /// driver.pipe(&prices, "tea", 4)?;
    /// driver.pipe(&prices, "tea", 5)?;
    /// driver.advance(Duration::from_secs(60))?;
    /// assert_eq!(driver.read(&ticker)?, [("tea".into(), 5)]);
    /// # Ok::<(), tidemill_engine::Error>(())
    /// ```
    pub fn every(
        mut self,
        interval: Duration,
        base: TimeBase,
        handler: impl Fn(&mut Context<'_, '_, K2, V2>) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        match millis(interval) {
            0 => {
                self.input.topology.mistake(format!("a punctuation's interval, {interval:?}, is under 1 ms"))
            }
            interval => self.punctuations.push(Punctuation { interval, base, handler: Box::new(handler) }),
        }
        self
    }

    /// Lets this processor set these timers, and calls `handler` with the key of each that fires.
    pub fn on_timer<T: Clone + 'static>(
        mut self,
        timers: Timers<T>,
        handler: impl Fn(&mut Context<'_, '_, K2, V2>, T) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        let graph = self.input.topology.graph.borrow();
        let taken = graph.stores.iter().find(|store| store.id == timers.ids[0]).and_then(|store| {
            (store.user.is_some() || self.stores.contains(&store.id)).then(|| store.name.clone())
        });
        drop(graph);
        if let Some(name) = taken {
            self.input.topology.mistake(format!("the timers {name} have two handlers"));
        }
        self.stores.extend(timers.ids);
        self.alarms.add(timers, handler);
        self
    }

    /// Calls `handler` on each record, as [`Stream::process`] does, and gives the stream of all that is forwarded.
    pub fn process(
        self,
        handler: impl Fn(&mut Context<'_, '_, K2, V2>, K, V) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Stream<'t, K2, V2> {
        let Self { input, stores, alarms, punctuations } = self;
        let (output, outlet) = input.sibling();
        let wiring = Wiring::new(&input, stores, outlet);
        if alarms.is_empty() && punctuations.is_empty() {
            input.end(move |key, value, scope| wiring.run(scope, (), |context| handler(context, key, value)));
            return output;
        }
        let for_records = Arc::new((wiring, alarms));
        let for_wakes = for_records.clone();
        input.on_wake(move |scope| {
            let (wiring, alarms) = &*for_wakes;
            alarms.wake(wiring, scope)?;
            punctuations.iter().try_for_each(|punctuation| punctuation.wake(wiring, scope))
        });
        input.end(move |key, value, scope| {
            let (wiring, alarms) = &*for_records;
            alarms.precede_record(wiring, scope)?;
            wiring.run(scope, (), |context| handler(context, key, value))
        });
        output
    }
}
