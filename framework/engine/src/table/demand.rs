use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Whether anything downstream needs [`Change::old`](super::Change::old). It is settled by the time that records flow.
///
/// The default is that of an operator which has the old values in a store of its own.
#[derive(Clone, Default)]
pub(crate) struct Demand(Arc<Node>);

#[derive(Default)]
struct Node {
    is_raised: AtomicBool,
    is_unmeetable: bool,
    inputs: Vec<Demand>,
}

impl Demand {
    /// That of an operator which works old values out from those of its inputs.
    pub(crate) fn passed_to(inputs: &[&Self]) -> Self {
        let is_unmeetable = inputs.iter().any(|input| input.0.is_unmeetable);
        let inputs = inputs.iter().copied().cloned().collect();
        Self(Arc::new(Node { is_unmeetable, inputs, ..Node::default() }))
    }

    /// That of an operator which cannot tell what its last result for a key was.
    pub(crate) fn unmeetable() -> Self {
        Self(Arc::new(Node { is_unmeetable: true, ..Node::default() }))
    }

    pub(crate) fn raise(&self) {
        if !self.0.is_unmeetable && !self.0.is_raised.swap(true, Ordering::Relaxed) {
            self.0.inputs.iter().for_each(Self::raise);
        }
    }

    /// Raises it, and says whether old values will come.
    pub(crate) fn try_raise(&self) -> bool {
        self.raise();
        self.is_raised()
    }

    #[inline]
    pub(crate) fn is_raised(&self) -> bool {
        self.0.is_raised.load(Ordering::Relaxed)
    }
}
