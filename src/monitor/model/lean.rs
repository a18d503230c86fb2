//! Whether embeddings have begun to miss their prototypes all on one side.
//!
//! That shows a change of input far sooner than the model's doubt does, but not whether it harms.
//! A sum's limit is high because a change may begin on any frame of a month. Once one is known to
//! have begun, a single test of the doubt will do, and that needs a quarter of the evidence.

use crate::baseline::model::LeanLimit;
use crate::outputs::embedding::UNIT;

/// The independent frames over which sides are averaged.
pub(crate) const MEMORY: f32 = 64.0;

/// Adds a frame's side, a direction, to their running `mean`. Returns the lean: the mean's squared
/// length, which is 1 if all sides agree.
pub(crate) fn add(mean: &mut [f32], side: &[u8], worth: f32) -> f32 {
    let mut lean = 0.0;
    for (mean, &code) in mean.iter_mut().zip(side) {
        // The offset keeps a fading mean from becoming subnormal, which is slow.
        *mean += (f32::from(code as i8) / UNIT + 1e-9 - *mean) * (worth / MEMORY);
        lean += *mean * *mean;
    }
    lean
}

/// The part of the head start that has been given. It is renewed only now and then, since each
/// harmless change that gets one may raise a false incident.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct HeadStart {
    given: f32,
    /// Frames since it was last renewed.
    age: u32,
}

impl HeadStart {
    /// What to add to the sum, as a share of its limit. All is due at twice the reference's lean.
    pub fn due(&mut self, lean: f32, limit: LeanLimit) -> f32 {
        self.age = self.age.saturating_add(1);
        if self.age > limit.renewed_after && lean < limit.usual {
            *self = Self::default();
        }
        let due = ((lean / limit.usual - 1.0).min(1.0) - self.given).max(0.0);
        self.given += due;
        due * limit.head_start
    }
}
