//! Classification: formulas on counts of decisions, on ranked scores and on probabilities.

pub mod definitions;
pub mod label;
pub mod outcomes;
pub mod probability;
pub mod ranking;
pub mod registry;
pub mod sort;
pub mod spans;
pub mod spread;
pub mod summary;
pub mod threshold;
