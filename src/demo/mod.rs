//! A rendered production line, watched from end to end.
