//! Batch drift, OOD and audit, with their reports.
