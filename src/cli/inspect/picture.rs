//! One frame's fingerprint.

use std::fmt;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::feed::{Feed, FeedOptions, Step};
use crate::frame::Feature;

#[derive(Serialize)]
pub(super) struct Picture {
    width: u32,
    height: u32,
    fingerprint: Vec<f32>,
}

impl Picture {
    pub fn first_of(source: String, options: &FeedOptions) -> Result<Self> {
        let mut feed = Feed::open(&[source], options, &[], None)?;
        loop {
            match feed.next()? {
                Step::Item(item) => {
                    let Some(found) = item.observation.fingerprint else { continue };
                    let [width, height] = found.size;
                    return Ok(Self { width, height, fingerprint: found.moments().to_vec() });
                }
                Step::Idle => {}
                Step::End => bail!("it has no frame"),
            }
        }
    }
}

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { width, height, fingerprint } = self;
        writeln!(
            f,
            "{width}x{height}. The mean and standard deviation in each cell, from 0 to 1:\n"
        )?;
        writeln!(f, "{:14}{:16}{:16}blue", "", "red", "green")?;
        for (cell, moments) in fingerprint.chunks(6).enumerate() {
            let name = Feature(cell as u8 * 6).to_string();
            let channels = moments.chunks(2).map(|pair| format!("{:.3} ± {:.3}", pair[0], pair[1]));
            let name = name.split('.').next().unwrap_or_default();
            writeln!(f, "{name:14}{}", channels.collect::<Vec<_>>().join("   "))?;
        }
        Ok(())
    }
}
