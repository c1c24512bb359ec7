//! Tests of the real binary, a module a subject.

mod support;

// classify

// text

// perplexity
