//! N-gram and transformer models that yield log-probabilities and embeddings for Measurand.
