//! Injects faults into healthy footage, to show what a baseline can see.
