//! Tests of the real binary, a module a subject.

mod bertscore;
mod manual;
mod pipelines;
mod support;

// classify

// text

mod logprobs;
mod ngram;
mod perplexity;
