//! Keeps named scores in the order of the baseline's classes.

use std::sync::Arc;

use crate::baseline::model::OTHER_CLASSES;
use crate::source::{OwnedOutputs, match_names};

/// The classes in their settled order, and how incoming scores map to it.
#[derive(Default)]
pub(super) struct ClassOrder {
    names: Vec<String>,
    incoming: Option<Arc<[String]>>,
    /// Where each class is among the incoming scores, unless it is in place.
    order: Option<Vec<usize>>,
    /// Stands in for the model's id while the scores are of another set of classes.
    other_set: Option<String>,
}

impl ClassOrder {
    /// With no names, the first that come in settle the order.
    pub fn new(names: Vec<String>) -> Self {
        Self { names, ..Self::default() }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn other_set(&self) -> Option<&str> {
        self.other_set.as_deref()
    }

    /// Takes note of the names that the next scores come under.
    pub fn expect(&mut self, incoming: Option<&Arc<[String]>>) {
        if self.incoming.as_ref().map(Arc::as_ptr) == incoming.map(Arc::as_ptr) {
            return;
        }
        (self.incoming, self.order, self.other_set) = (incoming.cloned(), None, None);
        let Some(incoming) = incoming else { return };
        if self.names.is_empty() {
            // A baseline keeps them one a line.
            self.names = incoming.iter().map(|name| name.replace(['\r', '\n'], " ")).collect();
        }
        match match_names(incoming, &self.names) {
            Ok(order) if order.len() == incoming.len() => {
                self.order = (!order.is_sorted()).then_some(order);
            }
            _ => {
                let listed: String = incoming.join(",").chars().take(48).collect();
                self.other_set = Some(format!("{OTHER_CLASSES}{listed}"));
            }
        }
    }

    pub fn apply(&self, outputs: &mut OwnedOutputs) {
        if let Some(order) = &self.order {
            outputs.reorder(order);
        }
    }
}
