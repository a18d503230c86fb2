//! Payloads in postcard, for radio and satellite links.
