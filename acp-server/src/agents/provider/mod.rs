//! Models served over HTTP.
