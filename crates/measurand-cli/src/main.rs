//! The `measurand` command.

fn main() {}
