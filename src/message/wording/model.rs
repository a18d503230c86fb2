//! Sentences about the model.

use super::{Account, advice};
use crate::baseline::Baseline;
use crate::monitor::{Event, model::ModelDetail};

pub fn account(event: &Event, _detail: ModelDetail, _baseline: &Baseline) -> Account {
    Account { message: advice(event.alert).to_owned(), ..Account::default() }
}
