//! Statistics that the monitor, calibration and batch analysis share.

#[cfg(feature = "agent")]
#[doc(hidden)]
pub mod dependence;
pub(crate) mod exponential;
#[cfg(feature = "agent")]
#[doc(hidden)]
pub mod numeric;
pub mod poisson_binomial;
pub(crate) mod running;
pub mod shares;
pub mod table;
pub mod two_sample;
