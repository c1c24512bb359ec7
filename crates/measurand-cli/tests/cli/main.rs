//! Tests of the real binary, a module a subject.

mod bertscore;
mod devices;
mod formats;
mod manual;
mod pipelines;
mod support;

mod classify;
mod classify_scores;

mod text;

mod logprobs;
mod ngram;
mod perplexity;
