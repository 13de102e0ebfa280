use std::error::Error;
use std::fmt;

/// Any error. User code returns this, so that `?` works on everything.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// What the engine does about a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The record is to blame. It leaves no trace in state or output, and becomes a dead letter.
    BadRecord,
    /// Something outside is away. The record's effects are undone and it is tried again later.
    Passing,
    /// Neither skipping nor waiting would be right. The job stops in front of the record.
    Fatal,
}

/// A failure while handling one record, with its [kind](FaultKind).
///
/// Any other error that user code returns counts as a bad record.
///
/// ```
/// use tidemill_api::{Fault, FaultKind};
///
/// let fault = Fault::passing("connection refused").at("the price service");
/// assert_eq!(fault.kind(), FaultKind::Passing);
/// assert_eq!(fault.to_string(), "the price service: connection refused");
/// ```
#[derive(Debug)]
pub struct Fault(Box<Details>);

// Boxed so that the `Result` of every operator call fits in a register.
#[derive(Debug)]
struct Details {
    kind: FaultKind,
    places: Vec<String>,
    cause: BoxError,
    help: Option<String>,
}

impl Fault {
    /// A fault of the kind [`FaultKind::BadRecord`].
    pub fn bad_record(cause: impl Into<BoxError>) -> Self {
        Self::new(FaultKind::BadRecord, cause.into())
    }

    /// A fault of the kind [`FaultKind::Passing`].
    pub fn passing(cause: impl Into<BoxError>) -> Self {
        Self::new(FaultKind::Passing, cause.into())
    }

    /// A fault of the kind [`FaultKind::Fatal`].
    pub fn fatal(cause: impl Into<BoxError>) -> Self {
        Self::new(FaultKind::Fatal, cause.into())
    }

    #[cold]
    fn new(kind: FaultKind, cause: BoxError) -> Self {
        Self(Box::new(Details { kind, places: Vec::new(), cause, help: None }))
    }

    /// Says where it happened, in front of the message so far.
    #[must_use]
    pub fn at(mut self, place: impl Into<String>) -> Self {
        self.0.places.insert(0, place.into());
        self
    }

    /// Says what the operator can do about it.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// What the engine does about it.
    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    /// What the operator can do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl From<BoxError> for Fault {
    #[cold]
    fn from(error: BoxError) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(fault) => return *fault,
            Err(error) => error,
        };
        // A fault that user code wrapped in an error of its own keeps its kind.
        let kind = std::iter::successors(error.source(), |&cause| cause.source())
            .find_map(|cause| cause.downcast_ref::<Self>())
            .map_or(FaultKind::BadRecord, Self::kind);
        Self::new(kind, error)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.places.iter().try_for_each(|place| write!(f, "{place}: "))?;
        self.0.cause.fmt(f)
    }
}

impl Error for Fault {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.cause.source()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Wrapper(Fault);

    impl fmt::Display for Wrapper {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("wrapped")
        }
    }

    impl Error for Wrapper {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(&self.0)
        }
    }

    #[test]
    fn a_fault_keeps_its_kind_through_boxes_and_wrappers() {
        let kind = |error: BoxError| Fault::from(error).kind();
        assert_eq!(kind(Fault::fatal("x").into()), FaultKind::Fatal);
        assert_eq!(kind(Wrapper(Fault::passing("x")).into()), FaultKind::Passing);
        assert_eq!(kind("anything else".into()), FaultKind::BadRecord);
    }
}
