//! Learning on the device, and every other change of the baseline.

pub mod lesson;
pub mod recent;
mod sample;
pub mod shelf;
mod usage;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use tracing::{info, warn};

use super::config::{Config, Span};
use super::state::Answer;
use super::{Agent, Command};
use crate::baseline::Baseline;
use crate::calibrate::{Calibrated, Notes, Recipe, Recorder, StoredBaseline};
use crate::frame::Region;
use crate::monitor::{Alert, Observation};
use lesson::{Lesson, Purpose};
use recent::Recent;
use shelf::Shelf;
use usage::Usage;

/// The state is published again at each of so many steps of progress.
const PROGRESS_STEPS: f64 = 50.0;

/// Why the baseline changes.
pub(super) enum Cause {
    Learned,
    Accepted { frames: u64, clears: Vec<Alert> },
    RolledBack,
}

/// What the worker made of a change.
pub(super) struct Changed {
    cause: Cause,
    outcome: Result<(Shelf, Notes)>,
    answer: Option<Answer>,
}

/// The lesson that an earlier run left unfinished, or the one that `--learn` asks for.
pub(super) fn lesson_at_start(config: &Config, shelf: &Shelf) -> Option<Lesson> {
    let current = shelf.current_id();
    let resumed = config.state_dir.as_deref().and_then(|folder| Lesson::resume(folder, &current));
    let lesson = match resumed {
        Some(lesson) if lesson.purpose != Purpose::First => lesson,
        resumed => {
            let goal = config.learn.filter(|_| shelf.needs_learning())?;
            let mut lesson = resumed.unwrap_or_else(|| Lesson::new(Purpose::First, goal, current));
            lesson.goal = goal;
            lesson
        }
    };
    info!("learning from {}; {:.0} % is done", lesson.goal, lesson.progress() * 100.0);
    if config.state_dir.is_none() && (config.baseline.is_none() || shelf.current().is_some()) {
        warn!("what is learned will be lost when the agent stops; give --state-dir");
    }
    Some(lesson)
}

pub(super) fn check_goal(goal: Span, is_timed: bool) -> Result<()> {
    ensure!(
        is_timed || matches!(goal, Span::Frames(_)),
        "cannot learn for {goal}, since the source has no time; give --fps, or a count such as 500frames"
    );
    Ok(())
}

impl Agent {
    /// Frames of a faulty camera are left out, and their time does not count.
    pub(super) fn learn(&mut self, seen: &Observation, is_faulty: bool) {
        let Some(lesson) = self.lesson.as_mut().filter(|_| !self.is_changing) else { return };
        if is_faulty {
            return lesson.recorder.interrupt();
        }
        let step = |lesson: &Lesson| (lesson.progress() * PROGRESS_STEPS) as u32;
        let before = step(lesson);
        if let Some(outcome) = lesson.push(seen) {
            self.post.report("learning", outcome);
        }
        if lesson.progress() >= 1.0 {
            return self.conclude_lesson();
        }
        let (has_advanced, is_due) = (step(lesson) != before, lesson.checkpoint_is_due());
        if is_due && self.worker.is_idle() {
            self.save_lesson();
        }
        if has_advanced {
            self.announce();
        }
    }

    pub(super) fn interrupt_lesson(&mut self) {
        self.lesson.iter_mut().for_each(|lesson| lesson.recorder.interrupt());
    }

    /// Begins or ends a lesson.
    pub(super) fn set_lesson(&mut self, lesson: Option<Lesson>) {
        self.lesson = lesson;
        self.post.report("learning", Ok(()));
        self.recent = Recent::default();
        self.is_stale = true;
        self.save_lesson();
        self.announce();
    }

    /// At the end of a run.
    pub(super) fn leave_lesson(&mut self) {
        let Some(lesson) = &self.lesson else { return };
        let fate =
            if self.config.state_dir.is_some() { "goes on at the next start" } else { "is lost" };
        warn!("learning is {:.0} % done, and {fate}", (lesson.progress() * 100.0).floor());
        self.save_lesson();
    }

    fn save_lesson(&mut self) {
        let bytes = self.lesson.as_mut().map(Lesson::checkpoint);
        self.save("checkpoint", move |folder| lesson::save_checkpoint(folder, bytes));
    }

    fn conclude_lesson(&mut self) {
        let recipe = self.recipe();
        let Some(lesson) = &mut self.lesson else { return };
        let (purpose, recorder) = (lesson.purpose, lesson.conclude());
        let model_id = lesson.model_id.clone();
        self.change_baseline(Cause::Learned, None, move |shelf| {
            let old = shelf.current().cloned();
            let (new, usage) = match (purpose, &old) {
                (Purpose::ModelOnly, Some(old)) => {
                    (recorder.replace_model(&old.view(), &recipe)?, shelf.usage.clone())
                }
                _ => (
                    calibrate_whole(&recorder, shelf.desk(), model_id.as_deref(), &recipe)?,
                    Usage::default(),
                ),
            };
            let mut notes = new.notes;
            notes
                .learned
                .extend(old.and_then(|old| compare_confidence(&old.view(), &new.baseline.view())));
            shelf.push(new.baseline, usage);
            Ok(notes)
        });
        // So that a replay starts watching on the same frame every time.
        if !self.input.is_live {
            self.await_change();
        }
    }

    /// The regions that the scanner leaves out. Only a baseline that is learned whole takes new ones.
    pub(super) fn ignored(&self) -> Vec<Region> {
        ignored(&self.config, &self.shelf, self.lesson.as_ref())
    }

    pub(super) fn recipe(&self) -> Recipe {
        let mut recipe =
            Recipe { ignore: self.ignored(), model: self.input.model.clone(), ..Recipe::default() };
        let old = self.shelf.current().map(|baseline| baseline.view().origin.budget);
        recipe.budget = self.config.budget.or(old).unwrap_or(recipe.budget);
        recipe
    }

    /// Has the worker make the change and save it, while the watching goes on.
    pub(super) fn change_baseline(
        &mut self,
        cause: Cause,
        answer: Option<Answer>,
        change: impl FnOnce(&mut Shelf) -> Result<Notes> + Send + 'static,
    ) {
        self.is_changing = true;
        let (mut shelf, post, inbox) =
            (self.shelf.clone(), self.post.clone(), self.to_inbox.clone());
        self.worker.run(move || {
            let outcome = change(&mut shelf).map(|mut notes| {
                let saved = shelf.save().context("the baseline in use will not outlive a restart");
                notes.warnings.extend(saved.as_ref().err().map(|error| format!("{error:#}")));
                post.report("baseline", saved);
                (shelf, notes)
            });
            inbox.send(Command::Changed(Box::new(Changed { cause, outcome, answer }))).ok();
        });
    }

    /// Waits for a change that is under way. Other commands keep their turn.
    pub(super) fn await_change(&mut self) {
        if self.is_changing {
            self.worker.wait();
            for command in self.inbox.try_iter().collect::<Vec<_>>() {
                match command {
                    Command::Changed(_) | Command::Reloaded(_) => self.obey(command),
                    other => drop(self.to_inbox.send(other)),
                }
            }
        }
    }

    pub(super) fn adopt(&mut self, Changed { cause, outcome, answer }: Changed) {
        self.is_changing = false;
        let outcome = outcome.map(|(shelf, notes)| self.switch_to(shelf, notes, &cause));
        match (answer, outcome) {
            (Some(answer), outcome) => drop(answer.send(outcome)),
            (None, Ok(_)) => {}
            (None, Err(error)) => {
                let again =
                    |old: Lesson| Lesson::new(old.purpose, old.goal, self.shelf.current_id());
                let lesson = self.lesson.take().map(again);
                self.set_lesson(lesson);
                self.post
                    .report("learning", Err(error.context("learning failed, and starts over")));
            }
        }
    }

    fn switch_to(&mut self, shelf: Shelf, notes: Notes, cause: &Cause) -> String {
        self.shelf = shelf;
        self.is_stale = true;
        let id = self.shelf.current_id().unwrap_or_default();
        let message = match cause {
            Cause::Learned => {
                self.set_lesson(None);
                format!("Learned the baseline {id}.")
            }
            Cause::Accepted { frames, clears } => {
                self.close_incidents(|alert| clears.contains(&alert));
                format!("Accepted {frames} frames as normal. The baseline is now {id}.")
            }
            Cause::RolledBack => format!("The baseline is {id} again."),
        };
        info!("{message}");
        notes.learned.iter().for_each(|note| info!("{note}"));
        notes.warnings.iter().for_each(|note| warn!("{note}"));
        self.notes = [notes.learned, notes.warnings].concat();
        self.announce();
        message
    }
}

pub(super) fn ignored(config: &Config, shelf: &Shelf, lesson: Option<&Lesson>) -> Vec<Region> {
    let learns_picture = lesson.is_some_and(|lesson| lesson.purpose != Purpose::ModelOnly);
    match shelf.current() {
        Some(baseline) if !learns_picture || config.ignore.is_empty() => {
            baseline.view().origin.ignore.to_vec()
        }
        _ => config.regions().unwrap_or_default(),
    }
}

/// Keeps the accuracy that was calibrated at the desk, for as long as the model is the same.
fn calibrate_whole(
    recorder: &Recorder,
    desk: Option<&Arc<StoredBaseline>>,
    model_id: Option<&str>,
    recipe: &Recipe,
) -> Result<Calibrated> {
    let Some(desk) = desk.map(|desk| desk.view()) else { return recorder.calibrate(recipe) };
    let desk_id = desk.model.as_ref().and_then(|model| model.model_id);
    let classes = desk.model.as_ref().map_or("", |model| model.class_names);
    let names = &recipe.model.class_names;
    let settled = match desk_id.zip(model_id) {
        _ if !classes.is_empty() && !names.is_empty() && !classes.lines().eq(names) => {
            Err(anyhow!("it has other classes"))
        }
        Some((then, now)) if then != now => Err(anyhow!("it is of the model {then:?}")),
        _ => recorder.settle(&desk, recipe),
    };
    settled.or_else(|error| {
        let mut new = recorder.calibrate(recipe)?;
        new.notes
            .warnings
            .push(format!("The configured baseline's calibration is not used: {error:#}."));
        Ok(new)
    })
}

fn compare_confidence(old: &Baseline, new: &Baseline) -> Option<String> {
    let percent = |baseline: &Baseline| {
        let parts = baseline
            .normals
            .iter()
            .filter_map(|normal| Some((normal.frames as f32, normal.model.as_ref()?)));
        let (sum, frames) = parts.fold((0.0, 0.0), |(sum, all), (frames, part)| {
            (sum + frames * part.confidence(), all + frames)
        });
        (frames > 0.0).then(|| 100.0 * sum / frames)
    };
    Some(format!(
        "The model's mean confidence was {:.1} %, and is now {:.1} %.",
        percent(old)?,
        percent(new)?
    ))
}
