//! Tables, line files and transcripts read as batches of columns for Measurand.
