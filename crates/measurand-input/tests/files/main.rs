//! Files as people save them, read through the public interface.

mod alignment;
mod delimited;
mod formats;
mod headers;
mod random;
mod support;
mod text;
