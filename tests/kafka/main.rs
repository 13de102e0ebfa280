//! The program against a real broker. `scripts/test.sh` starts one and runs these.
#![allow(clippy::unwrap_used)]

mod admin;
mod chaos;
mod cluster;
mod commits;
#[path = "../common/mod.rs"]
mod common;
mod disk;
mod faults;
mod formats;
mod load;
mod lookups;
mod positions;
mod proxy;
mod python;
mod records;
mod refusals;
mod restores;
mod rig;
mod running;
mod tools;
