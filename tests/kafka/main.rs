//! The program against a real broker. `scripts/test.sh` starts one and runs these.
#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;
mod faults;
mod formats;
mod own_broker;
mod python;
mod records;
mod refusals;
mod rig;
mod tools;
