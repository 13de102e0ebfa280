use prost::Message;
use tidemill::codecs::{Int64, Nullable, Protobuf, Utf8};
use tidemill::{JoinWindow, Sessions, Stream, Table, Topic, Topology, Tumbling, WindowedKey};

use crate::{Basket, GAP, GRACE, Order, ShopJob, Source, TIME_TO_PAY, WINDOW};

impl ShopJob {
    /// The job, writing to the topic `output`.
    pub fn topology(self, output: &str) -> Topology {
        let shop = Shop { app: Topology::new(), output };
        match self {
            Self::WordCount => shop.word_count(),
            Self::Tumbling => shop.tumbling(),
            Self::Sessions => shop.sessions(),
            Self::StreamTable => shop.stream_table(),
            Self::StreamStream => shop.stream_stream(),
            Self::ForeignKey => shop.foreign_key(),
        }
        shop.app
    }
}

struct Shop<'a> {
    app: Topology,
    output: &'a str,
}

impl Shop<'_> {
    fn stream<V: Message + Default + 'static>(&self, source: Source) -> Stream<'_, String, V> {
        self.app.stream(&Topic::new(&source.topic(self.output), Utf8, Protobuf::new()))
    }

    fn table<V: Message + Default + Clone + 'static>(
        &self,
        name: &str,
        source: Source,
    ) -> Table<'_, String, V> {
        self.app.table(name, &Topic::new(&source.topic(self.output), Utf8, Nullable::new(Protobuf::new())))
    }

    fn word_count(&self) {
        self.app
            .stream(&Topic::new(&Source::Lines.topic(self.output), Utf8, Utf8))
            .flat_map_values(|line| line.split(' ').map(str::to_lowercase).collect::<Vec<_>>())
            .with_value_codec(Utf8)
            .group_by("by-word", Utf8, |_, word| word.clone())
            .count("counts")
            .to(&Topic::new(self.output, Utf8, Nullable::new(Int64)));
    }

    fn tumbling(&self) {
        self.stream(Source::Orders)
            .group_by_key()
            .window(Tumbling::of(WINDOW).grace(GRACE))
            .aggregate("baskets", Protobuf::new(), Basket::default, Basket::add)
            .updates()
            .to(&Topic::new(self.output, WindowedKey::time(Utf8, WINDOW), Nullable::new(Protobuf::new())));
    }

    fn sessions(&self) {
        self.stream(Source::Orders)
            .group_by_key()
            .sessions(Sessions::with_gap(GAP).grace(GRACE))
            .aggregate("baskets", Protobuf::new(), Basket::default, Basket::add, Basket::absorb)
            .updates()
            .to(&Topic::new(self.output, WindowedKey::session(Utf8), Nullable::new(Protobuf::new())));
    }

    fn stream_table(&self) {
        self.stream(Source::Orders)
            .join_table("shipped", &self.table("customers", Source::Customers), Order::shipped_to)
            .to(&Topic::new(self.output, Utf8, Protobuf::new()));
    }

    fn stream_stream(&self) {
        let window = JoinWindow::of(TIME_TO_PAY).grace(GRACE);
        self.stream(Source::Orders)
            .join("paid", self.stream(Source::Payments), window, Order::paid_by)
            .to(&Topic::new(self.output, Utf8, Protobuf::new()));
    }

    fn foreign_key(&self) {
        let customers = self.table("customers", Source::Customers);
        self.table::<Order>("orders", Source::Orders)
            .join_on("shipped", customers, |_, order| Some(order.customer.clone()), Order::shipped_to)
            .to(&Topic::new(self.output, Utf8, Nullable::new(Protobuf::new())));
    }
}
