//! The file around a baseline: magic number, version, checksum, then postcard.

use crc::{CRC_32_ISO_HDLC, Crc};
use serde::Deserialize;

use super::Baseline;

/// The first four bytes of a baseline file.
pub const MAGIC: [u8; 4] = *b"LWBL";
/// The format that this build writes, and the newest that it reads.
pub const VERSION: u16 = 1;
/// No baseline file is longer.
pub const MAX_BYTES: usize = 16 << 20;

/// A microcontroller checks its baseline once, and has no kilobyte to spare for a table.
type Tables = crc::Table<{ cfg!(feature = "agent") as usize }>;
static CHECKSUM: Crc<u32, Tables> = Crc::<u32, Tables>::new(&CRC_32_ISO_HDLC);

/// Why bytes are not a usable baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum BaselineError {
    #[error("it is not a lenswatch baseline")]
    NotABaseline,
    #[error(
        "its format is v{found}, and this lenswatch knows none after v{VERSION}; \
         upgrade lenswatch or record a new baseline"
    )]
    TooNew { found: u16 },
    #[error("it is damaged or cut short; restore a copy or record a new baseline")]
    Damaged,
}

impl<'a> Baseline<'a> {
    /// Checks a file's bytes and reads them in place.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BaselineError> {
        let rest = bytes.strip_prefix(&MAGIC).ok_or(BaselineError::NotABaseline)?;
        let (version, rest) = rest.split_first_chunk().ok_or(BaselineError::Damaged)?;
        let found = u16::from_le_bytes(*version);
        if found > VERSION {
            return Err(BaselineError::TooNew { found });
        }
        let (checksum, body) = rest.split_first_chunk().ok_or(BaselineError::Damaged)?;
        let id = u32::from_le_bytes(*checksum);
        if found == 0 || bytes.len() > MAX_BYTES || id != CHECKSUM.checksum(body) {
            return Err(BaselineError::Damaged);
        }
        let mut baseline = Self { id, ..Self::default() };
        match baseline.fill(body) {
            Some([]) if baseline.is_consistent() => Ok(baseline),
            _ => Err(BaselineError::Damaged),
        }
    }

    /// Reads the fields one by one, and returns what is left. A derived `Deserialize` would copy
    /// all the normals four times, which is more stack than a microcontroller has.
    fn fill(&mut self, mut body: &'a [u8]) -> Option<&'a [u8]> {
        fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
            let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
            *bytes = rest;
            Some(value)
        }
        self.origin = take(&mut body)?;
        for _ in 0..take::<usize>(&mut body)? {
            self.normals.push(take(&mut body)?).ok()?;
        }
        (self.features, self.model) = (take(&mut body)?, take(&mut body)?);
        Some(body)
    }

    /// The bytes of the file.
    #[cfg(feature = "agent")]
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("every part of a baseline has a known length");
        let checksum = CHECKSUM.checksum(&body).to_le_bytes();
        [&MAGIC[..], &VERSION.to_le_bytes(), &checksum, &body].concat()
    }

    /// Whether every table has the length that the others imply, so that no later read can fail.
    fn is_consistent(&self) -> bool {
        let model = self.model.as_ref();
        model.is_none_or(|model| model.is_consistent())
            && self.features.as_ref().is_none_or(|features| features.is_consistent())
            && self.normals.iter().all(|normal| {
                normal.camera.as_ref().is_none_or(|camera| camera.is_consistent())
                    && normal.model.as_ref().is_none_or(|part| model.is_some_and(|m| part.fits(m)))
            })
    }
}
