//! The same alert on many devices within minutes: weather or a bad rollout, not a dirty lens.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::device::Trouble;
use crate::monitor::Severity;

/// One fleet-wide incident.
#[derive(Serialize)]
pub struct Widespread {
    pub alert: &'static str,
    pub severity: Severity,
    /// When the first of its devices raised it, and when the last did.
    pub since: u64,
    pub latest: u64,
    pub devices: usize,
    /// The first few, by name.
    pub examples: Vec<String>,
}

/// In a large fleet a handful of like alerts coincide by chance.
pub fn least_devices(fleet: usize) -> usize {
    (fleet / 200).max(5)
}

/// Marks each trouble that began among `least` of its kind in a span of `within` seconds. Spans
/// that overlap are one incident.
pub fn find<'a, 'b: 'a>(
    troubles: impl Iterator<Item = (&'a str, &'a mut Trouble<'b>)>,
    least: usize,
    within: u64,
) -> Vec<Widespread> {
    let mut by_alert = BTreeMap::<_, Vec<_>>::new();
    for (name, trouble) in troubles {
        if let (Some(since), None) = (trouble.since, trouble.cause) {
            by_alert.entry(trouble.alert).or_default().push((since, name, trouble));
        }
    }
    let mut found = Vec::new();
    for (alert, mut starts) in by_alert {
        starts.sort_unstable_by_key(|&(since, name, _)| (since, name));
        let times: Vec<_> = starts.iter().map(|start| start.0).collect();
        for run in dense_runs(&times, least, within) {
            let members = &mut starts[run];
            members.iter_mut().for_each(|member| member.2.widespread = true);
            found.push(Widespread {
                alert,
                severity: members.iter().map(|it| it.2.severity).fold(Severity::Warning, Ord::max),
                since: members[0].0,
                latest: members[members.len() - 1].0,
                devices: members.len(),
                examples: members.iter().take(4).map(|member| member.1.to_owned()).collect(),
            });
        }
    }
    found.sort_by_key(|incident| Reverse((incident.severity, incident.devices)));
    found
}

fn dense_runs(times: &[u64], least: usize, within: u64) -> Vec<std::ops::Range<usize>> {
    let mut runs: Vec<std::ops::Range<usize>> = Vec::new();
    for (start, span) in times.windows(least).enumerate() {
        if span[least - 1] - span[0] <= within {
            match runs.last_mut() {
                Some(run) if start < run.end => run.end = start + least,
                _ => runs.push(start..start + least),
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::dense_runs;

    #[test]
    fn only_alerts_that_begin_close_together_are_grouped() {
        let times = [0, 1000, 1010, 1020, 1070, 2000, 2050, 5000, 5001, 5060];
        assert_eq!(dense_runs(&times, 3, 60), [1..5, 7..10]);
        assert!(dense_runs(&times, 5, 60).is_empty());
    }
}
