//! A length of time or a number of frames, as users write it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::monitor::{Hold, Millis};

/// `90s`, `2h`, `500 frames`, or a bare number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// Observed time.
    Time(Duration),
    /// Observations.
    Frames(u32),
}

/// Ten years: more than any use needs, and safe to add to a clock.
const LONGEST: Duration = Duration::from_secs(10 * 366 * 86_400);

/// Reads a length of time, such as `90s` or `2h`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // To humantime `5M` is five months, which nobody means here.
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
    };
    let fitting = parsed.filter(|duration| *duration <= LONGEST);
    fitting.ok_or_else(|| {
        format!("{text:?} is not a duration of up to ten years, such as 90s, 10m, 2h or 7d")
    })
}

impl Span {
    pub(in crate::agent) fn is_zero(self) -> bool {
        matches!(self, Self::Frames(0) | Self::Time(Duration::ZERO))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let count = ["frames", "frame", "f"].iter().find_map(|unit| lower.strip_suffix(unit));
        match count.and_then(|count| count.trim().parse().ok()) {
            Some(frames) => Ok(Self::Frames(frames)),
            None => duration(text)
                .map(Self::Time)
                .map_err(|error| error + ", nor a count such as 500frames"),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Time(duration) => humantime::format_duration(duration).fmt(f),
            Self::Frames(frames) => write!(f, "{frames} frames"),
        }
    }
}

impl From<Span> for Hold {
    fn from(span: Span) -> Self {
        match span {
            Span::Time(duration) => Self::Time(Millis(duration.as_millis() as u64)),
            Span::Frames(frames) => Self::Frames(frames),
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match deserializer.is_human_readable() {
            true => match serde_json::Value::deserialize(deserializer)? {
                serde_json::Value::String(text) => text,
                number => number.to_string(),
            },
            false => String::deserialize(deserializer)?,
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_read_as_people_write_them() {
        let seconds = |seconds| Ok(Span::Time(Duration::from_secs(seconds)));
        for text in ["300", "5m", "5M", " 5 min ", "4m 60s"] {
            assert_eq!(text.parse(), seconds(300), "{text}");
        }
        assert_eq!("1.5h".parse(), seconds(5400));
        for text in ["20frames", "20 Frames", "20f"] {
            assert_eq!(text.parse(), Ok(Span::Frames(20)));
        }
        for text in ["", "-1", "nan", "1e30", "soon", "1.5 frames"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
