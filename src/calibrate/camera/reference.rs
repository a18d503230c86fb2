//! Sorts a reference's frames into lightings, and weeds out the faulty ones.

use super::clusters;
use super::normal::{Limits, OwnedNormal};
use crate::baseline::camera::Repeats;
use crate::calibrate::{Notes, Place};
use crate::frame::FEATURES;
use crate::monitor::Alert;
use crate::monitor::camera::{Diagnosis, Look, Strangeness};
use crate::stats::numeric;

/// What lasts and comes back so often is part of life at the site, and no fault.
const RECURRING: usize = 3;
/// A lighting that shows only once must be this share of the reference to be trusted.
const TRUSTED_SHARE: f32 = 0.2;

/// The kept frames of a reference, in time order. Other types name them by index.
pub(in crate::calibrate) struct Reference {
    pub(super) looks: Vec<Look>,
    pub(super) moments: Vec<[f32; FEATURES]>,
    pub places: Vec<Place>,
    /// Frames in a row that last as long as a hold.
    pub(super) window: usize,
    /// Frames in a row with no gap between them.
    pub(super) block_len: usize,
    pub(super) seconds: f32,
    pub(super) repeats: Repeats,
}

/// A normal, and the frames that it was made from.
pub(in crate::calibrate) struct Lighting {
    pub normal: OwnedNormal,
    pub frames: Vec<usize>,
}

impl Reference {
    /// Up to `most` normals for some frames, largest first. Faulty frames are in none.
    pub fn lightings(
        &self,
        frames: &[usize],
        most: usize,
        budget: f32,
        notes: &mut Notes,
    ) -> Vec<Lighting> {
        let faulty = self.faulty(frames, most);
        self.note_faulty(&faulty, notes);
        let is_sound = |frame: &usize| faulty.binary_search_by_key(frame, |fault| fault.0).is_err();
        let groups = clusters::lightings(
            &self.looks,
            frames.iter().copied().filter(is_sound).collect(),
            most,
        );
        let mut normals: Vec<_> = groups
            .iter()
            .map(|group| OwnedNormal::fit(self, group, Limits::Wide { budget }))
            .collect();

        let mut strangeness = Strangeness::default();
        let worst = |&frame: &usize| {
            self.diagnose(frame, &normals).map_or(0.0, |diagnosis| diagnosis.worst())
        };
        // The normals have seen these frames, so here any score past the limit counts as strange.
        let begins = |&score: &f32| strangeness.begins(Strangeness::STRANGE * score, None);
        let spells = frames.iter().map(worst).filter(begins).count();
        // The mount is the same in every light, and the commonest shows it best.
        let fixed = normals[0].fixed;
        for normal in &mut normals {
            normal.fixed = fixed;
            (normal.strange_rate, normal.repeats) =
                (spells as f32 / frames.len() as f32, self.repeats);
        }
        normals
            .into_iter()
            .zip(groups)
            .map(|(normal, frames)| Lighting { normal, frames })
            .collect()
    }

    /// The frames that the bulk of no trusted lighting explains, with their fault.
    fn faulty(&self, frames: &[usize], most: usize) -> Vec<(usize, Alert)> {
        let mut groups = clusters::lightings(&self.looks, frames.to_vec(), most);
        let largest = groups[0].len();
        groups.retain(|group| {
            let often = if self.looks[group[group.len() / 2]].is_blank() { RECURRING } else { 2 };
            let spells = group.chunk_by(|a, b| b - a <= self.window).count();
            spells >= often
                || group.len() >= largest.min((frames.len() as f32 * TRUSTED_SHARE) as usize)
        });
        let cores: Vec<_> =
            groups.iter().map(|group| OwnedNormal::fit(self, group, Limits::Core)).collect();
        let fault =
            |frame| self.diagnose(frame, &cores)?.cause.filter(|cause| cause.is_camera_fault());
        let mut faulty: Vec<_> =
            frames.iter().filter_map(|&frame| Some((frame, fault(frame)?))).collect();
        let mut spells = [0; Alert::COUNT];
        for spell in self.lasting_spells(&faulty) {
            spells[spell[spell.len() / 2].1 as usize] += 1;
        }
        faulty.retain(|&(_, alert)| spells[alert as usize] < RECURRING);
        // If so many are odd, it is the cores that are wrong.
        if 3 * faulty.len() > frames.len() { Vec::new() } else { faulty }
    }

    fn lasting_spells<'a>(
        &self,
        faulty: &'a [(usize, Alert)],
    ) -> impl Iterator<Item = &'a [(usize, Alert)]> {
        faulty.chunk_by(|a, b| b.0 - a.0 <= 2).filter(|spell| 2 * spell.len() > self.window)
    }

    fn note_faulty(&self, faulty: &[(usize, Alert)], notes: &mut Notes) {
        for spell in self.lasting_spells(faulty).take(5) {
            let [first, last] = [0, spell.len() - 1].map(|index| self.places[spell[index].0].frame);
            notes.warnings.push(format!(
                "Frames {first} to {last} look faulty ({}) and were left out. If they are healthy, \
                 add more such footage with `baseline --extend`.",
                spell[spell.len() / 2].1
            ));
        }
    }

    fn diagnose(&self, frame: usize, normals: &[OwnedNormal]) -> Option<Diagnosis> {
        let look = &self.looks[frame];
        let diagnoses = normals
            .iter()
            .map(|normal| Diagnosis::new(look, &normal.view(), &normal.compare(look).1, None));
        diagnoses.min_by(|a, b| a.worst().total_cmp(&b.worst()))
    }

    /// The median of each stretch of `frames` that lasts for a hold. A flash or a passer-by is in none.
    pub(super) fn sustained(&self, frames: &[usize], values: &[f32]) -> Vec<f32> {
        let window = self.window.clamp(1, frames.len());
        let median = |values: &[f32]| numeric::median(values.iter().copied());
        let unbroken =
            |frames: &[usize]| frames[0] / self.block_len == frames[window - 1] / self.block_len;
        let stretches = frames
            .windows(window)
            .zip(values.windows(window))
            .filter(|(frames, _)| unbroken(frames));
        let medians: Vec<f32> = stretches.map(|(_, values)| median(values)).collect();
        if medians.is_empty() { vec![median(values)] } else { medians }
    }

    pub(super) fn seconds_of(&self, frames: &[usize]) -> f32 {
        self.seconds * frames.len() as f32 / self.looks.len() as f32
    }
}
