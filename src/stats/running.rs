//! A mean that forgets.

/// The plain mean until its memory is full, and an exponentially weighted one from then on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RunningMean {
    pub value: f32,
    weight: f32,
    /// The mean's variance, as a share of one independent value's.
    noise: f32,
}

impl RunningMean {
    /// Adds a value that is worth `worth` independent ones, and returns its share of the new mean.
    pub fn add(&mut self, value: f32, worth: f32, memory: f32) -> f32 {
        if worth <= 0.0 {
            return 0.0;
        }
        self.weight = (self.weight + worth).min(memory);
        let share = worth / self.weight;
        self.value += (value - self.value) * share;
        self.noise = self.noise * (1.0 - share) * (1.0 - share) + share * share / worth;
        share
    }

    /// The mean, once there is one.
    pub fn get(&self) -> Option<f32> {
        (self.weight > 0.0).then_some(self.value)
    }

    /// How many independent values it is worth.
    pub fn worth(&self) -> f32 {
        if self.weight > 0.0 { 1.0 / self.noise } else { 0.0 }
    }
}
