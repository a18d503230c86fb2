//! All devices on one live page, and their metrics.
