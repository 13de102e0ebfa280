//! The program against a real broker. `scripts/test.sh` starts one and runs these.
#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;
mod faults;
mod own_broker;
mod records;
mod refusals;
mod rig;
mod tools;
