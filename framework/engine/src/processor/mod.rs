//! The processor API: user code with stores, timers and punctuation.

mod alarms;
mod builder;
mod context;
mod forward;
mod process;
mod punctuation;
mod session_store;
mod time_base;
mod timers;
mod window_store;

pub use builder::Processor;
use context::Wiring;
pub use context::{Context, ValueContext};
pub use session_store::{SessionAccess, SessionStore};
pub use time_base::TimeBase;
pub use timers::{TimerAccess, Timers};
pub use window_store::{WindowAccess, WindowStore};
