//! Sentences about the picture.

use super::{Account, advice};
use crate::monitor::{Alert, camera::CameraDetail};

pub fn account(alert: Alert, _detail: CameraDetail) -> Account {
    Account { message: advice(alert).to_owned(), ..Account::default() }
}
