//! Which normals a reference makes, and which observations go into each.

use super::camera::{Lighting, OwnedNormal, Reference};
use super::{Notes, Place, Recorder};

/// One normal to be.
pub(super) struct Planned<'a> {
    pub context: Option<&'a str>,
    pub frames: u64,
    pub camera: Option<OwnedNormal>,
    /// Which group of observations describes its model.
    pub group: usize,
}

/// The normals of a reference, and the groups that its model outputs fall into.
pub(super) struct Plan<'a> {
    pub normals: Vec<Planned<'a>>,
    pub groups: usize,
    contexts: Vec<Grouping>,
}

/// How the observations of one context find their group.
enum Grouping {
    All(usize),
    /// Like the nearest kept frame, by its number. A faulty one has no group.
    Nearest(Vec<(u64, Option<usize>)>),
}

impl<'a> Plan<'a> {
    /// Each context gets a normal, and more for its lightings while there are fewer than `most` in all.
    pub fn new(
        recorder: &'a Recorder,
        reference: Option<&Reference>,
        most: usize,
        budget: f32,
        notes: &mut Notes,
    ) -> Self {
        let mut plan = Self { normals: Vec::new(), groups: 0, contexts: Vec::new() };
        let most = (most / recorder.contexts.len()).max(1);
        for (index, (context, frames)) in recorder.contexts.iter().enumerate() {
            let (context, first_group) = (context.as_deref(), plan.groups);
            let places = reference.map_or(&[][..], |reference| &reference.places);
            let own: Vec<usize> = (0..places.len())
                .filter(|&frame| usize::from(places[frame].context) == index)
                .collect();
            let Some(reference) = reference.filter(|_| !own.is_empty()) else {
                plan.normals.push(Planned {
                    context,
                    frames: *frames,
                    camera: None,
                    group: first_group,
                });
                plan.contexts.push(Grouping::All(first_group));
                plan.groups += 1;
                continue;
            };
            let lightings = reference.lightings(&own, most, budget, notes);
            let lighting_of = |frame| {
                lightings.iter().position(|lighting| lighting.frames.binary_search(frame).is_ok())
            };
            let order: Vec<Option<usize>> = own.iter().map(lighting_of).collect();
            // Stills change their lighting at every turn, which says nothing about their neighbours.
            let lasts =
                10 * order.windows(2).filter(|pair| pair[0] != pair[1]).count() < order.len();
            let groups = own
                .iter()
                .zip(order)
                .map(|(&frame, lighting)| (places[frame].frame, lighting.map(|l| first_group + l)));
            plan.contexts.push(if lasts {
                Grouping::Nearest(groups.collect())
            } else {
                Grouping::All(first_group)
            });
            plan.groups += if lasts { lightings.len() } else { 1 };
            for (offset, Lighting { normal, frames: kept }) in lightings.into_iter().enumerate() {
                let (frames, group) = (
                    frames * kept.len() as u64 / own.len() as u64,
                    first_group + if lasts { offset } else { 0 },
                );
                plan.normals.push(Planned { context, frames, camera: Some(normal), group });
            }
        }
        plan
    }

    /// `None` while the camera was faulty.
    pub fn group_of(&self, place: &Place) -> Option<usize> {
        match self.contexts.get(usize::from(place.context))? {
            Grouping::All(group) => Some(*group),
            Grouping::Nearest(kept) => {
                let after = kept.partition_point(|&(frame, _)| frame < place.frame);
                let around = &kept[after.saturating_sub(1)..kept.len().min(after + 1)];
                around.iter().min_by_key(|(frame, _)| frame.abs_diff(place.frame))?.1
            }
        }
    }
}
