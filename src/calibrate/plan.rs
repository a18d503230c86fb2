//! Which normals a reference makes, and which observations go into each.

use super::camera::{Lighting, OwnedNormal, Reference};
use super::{Notes, Place, Recorder};

/// One normal to be.
pub(super) struct Planned<'a> {
    pub context: Option<&'a str>,
    pub frames: u64,
    pub camera: Option<OwnedNormal>,
    /// Which group of observations describes its model, if it has that part.
    pub group: Option<usize>,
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
            let places = reference.map_or(&[][..], |reference| &reference.places);
            let is_own = |&frame: &usize| usize::from(places[frame].context) == index;
            let own: Vec<usize> = (0..places.len()).filter(is_own).collect();
            let lightings = match reference {
                Some(reference) if !own.is_empty() => {
                    reference.lightings(&own, most, budget, notes)
                }
                _ => Vec::new(),
            };
            let lighting_of = |frame: &usize| {
                lightings.iter().position(|lighting| lighting.frames.binary_search(frame).is_ok())
            };
            let order =
                own.iter().map(|frame| (places[*frame].frame, lighting_of(frame))).collect();
            plan.add(context.as_deref(), *frames, lightings, order, recorder.has_outputs);
        }
        plan
    }

    /// `order` has the number and the lighting of each kept frame of the context.
    fn add(
        &mut self,
        context: Option<&'a str>,
        frames: u64,
        lightings: Vec<Lighting>,
        order: Vec<(u64, Option<usize>)>,
        has_outputs: bool,
    ) {
        let (first, count, kept) = (self.groups, lightings.len(), order.len() as u64);
        let changes = order.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
        // Stills change their lighting at every turn, so a frame's says nothing of its neighbours'.
        let lasts = 10 * changes < order.len();
        // The model then gets a normal of its own, which holds in any light.
        let apart = !lasts && count != 1;
        for (offset, Lighting { normal, frames: own }) in lightings.into_iter().enumerate() {
            let (frames, group) =
                (frames * own.len() as u64 / kept, (!apart).then_some(first + offset));
            self.normals.push(Planned { context, frames, camera: Some(normal), group });
        }
        if apart && (has_outputs || count == 0) {
            self.normals.push(Planned { context, frames, camera: None, group: Some(first) });
        }
        let groups = order
            .into_iter()
            .map(|(frame, lighting)| (frame, lighting.map(|offset| first + offset)));
        self.contexts.push(if lasts {
            Grouping::Nearest(groups.collect())
        } else {
            Grouping::All(first)
        });
        self.groups += if lasts { count } else { 1 };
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
