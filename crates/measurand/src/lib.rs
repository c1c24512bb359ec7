//! Score a model's output: classification metrics, BLEU and its relatives, perplexity and BERTScore.
