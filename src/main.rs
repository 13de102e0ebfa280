//! The `sensors` program.
fn main() {}
