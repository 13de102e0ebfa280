/// A purchase of one product.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Order {
    /// The buyer's key.
    #[prost(string, tag = "1")]
    pub customer: String,
    /// What was bought.
    #[prost(string, tag = "2")]
    pub product: String,
    /// The price.
    #[prost(int64, tag = "3")]
    pub cents: i64,
    /// Empty until a join with the customer.
    #[prost(string, tag = "4")]
    pub city: String,
    /// Empty until a join with the payment.
    #[prost(string, tag = "5")]
    pub method: String,
}

/// A buyer.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Customer {
    /// The full name.
    #[prost(string, tag = "1")]
    pub name: String,
    /// Where orders go.
    #[prost(string, tag = "2")]
    pub city: String,
    /// The balance in the loyalty scheme.
    #[prost(int64, tag = "3")]
    pub points: i64,
}

/// Money for the order of the same key.
#[derive(Clone, PartialEq, Eq, prost::Message)]
pub struct Payment {
    /// How it was paid.
    #[prost(string, tag = "1")]
    pub method: String,
    /// The amount.
    #[prost(int64, tag = "2")]
    pub cents: i64,
}

/// The sum of some orders.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct Basket {
    /// How many they are.
    #[prost(int64, tag = "1")]
    pub orders: i64,
    /// What they cost.
    #[prost(int64, tag = "2")]
    pub cents: i64,
}

impl Order {
    pub(crate) fn shipped_to(self, customer: Customer) -> Self {
        Self { city: customer.city, ..self }
    }

    pub(crate) fn paid_by(&self, payment: &Payment) -> Self {
        Self { method: payment.method.clone(), ..self.clone() }
    }
}

impl Basket {
    pub(crate) fn add(&mut self, order: &Order) {
        self.absorb(Self { orders: 1, cents: order.cents });
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.orders += other.orders;
        self.cents += other.cents;
    }
}
