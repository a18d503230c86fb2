//! What an operator can ask of a running agent.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tracing::info;

use super::config::{self, Span};
use super::control::Request;
use super::learning::Cause;
use super::learning::lesson::{Lesson, Purpose};
use super::pause::Pause;
use super::state::Answer;
use super::{Agent, Command};
use crate::calibrate::Notes;
use crate::monitor::Alert;

/// A normal is not made from fewer frames.
const FEWEST_ACCEPTED: u64 = 16;

impl Agent {
    pub(super) fn obey(&mut self, command: Command) {
        match command {
            Command::Act(request, answer) => match self.act(request, &answer) {
                Ok(None) => {}
                // It is answered once the worker has saved what the request changed.
                Ok(Some(message)) if !self.is_changing => {
                    self.worker.run(move || drop(answer.send(Ok(message))));
                }
                Ok(Some(message)) => drop(answer.send(Ok(message))),
                Err(error) => drop(answer.send(Err(error))),
            },
            Command::Changed(changed) => self.adopt(*changed),
            Command::Reloaded(reloaded) => self.adopt_reload(*reloaded),
            Command::Status(_) => {}
        }
    }

    /// Returns what was done, or `None` if the worker has taken the request on and will answer.
    fn act(&mut self, request: Request, answer: &Answer) -> Result<Option<String>> {
        let leaves_baseline =
            matches!(request, Request::Status | Request::Pause { .. } | Request::Resume);
        ensure!(
            leaves_baseline || !self.is_changing,
            "the baseline is being changed; try again in a moment"
        );
        let message = match request {
            Request::Status => String::new(),
            Request::Pause { seconds } => self.pause_for(seconds.map(duration).transpose()?),
            Request::Resume if self.pause.is_none() => "The agent was not paused.".into(),
            Request::Resume => {
                self.set_pause(None);
                "Resumed.".into()
            }
            Request::Accept { force } => return self.accept(force, answer).map(|()| None),
            Request::Relearn { model_only, seconds, frames } => {
                let time = seconds.map(duration).transpose()?.map(Span::Time);
                self.relearn(model_only, time.or(frames.map(Span::Frames)))?
            }
            Request::Rollback if self.lesson.is_some() => self.abandon_lesson()?,
            Request::Rollback => return self.roll_back(answer).map(|()| None),
        };
        Ok(Some(message))
    }

    fn pause_for(&mut self, length: Option<Duration>) -> String {
        self.set_pause(Some(Pause::lasting(length)));
        match length {
            Some(length) => format!("Paused for {}.", Span::Time(length)),
            None => "Paused until `lenswatch ctl resume`.".into(),
        }
    }

    pub(super) fn set_pause(&mut self, pause: Option<Pause>) {
        info!("{}", if pause.is_some() { "paused" } else { "resumed" });
        self.pause = pause;
        self.silence.restart(std::time::Instant::now());
        self.interrupt_lesson();
        self.save("pause", move |folder| Pause::save(pause, folder));
        self.announce();
    }

    fn accept(&mut self, force: bool, answer: &Answer) -> Result<()> {
        let current = self.shelf.current().filter(|_| self.lesson.is_none()).cloned();
        let old = current.context("the agent is still learning, so there is nothing to accept")?;
        ensure!(
            !self.incidents.is_open(Alert::InputMismatch),
            "input_mismatch is active, and another input cannot be a normal of this baseline; \
             use `lenswatch ctl relearn`"
        );
        let fault = self.incidents.camera_fault();
        if let Some(fault) = fault.filter(|_| !force) {
            bail!(
                "{fault} is a camera fault; mend it, or use --force if the picture is as it should be"
            );
        }
        let recorder =
            self.recent.replay(self.incidents.trouble_since().unwrap_or(0), fault.is_some())?;
        let frames = recorder.frames();
        ensure!(
            frames >= FEWEST_ACCEPTED,
            "only {frames} frames have been seen like this, and a normal needs {FEWEST_ACCEPTED}; \
             try again later"
        );
        let recipe = self.recipe();
        let clears = self.incidents.open().filter(|&alert| alert != Alert::SignalLoss).collect();
        self.change_baseline(
            Cause::Accepted { frames, clears },
            Some(answer.clone()),
            move |shelf| {
                let old = old.view();
                let new = recorder.extend(&old, &shelf.usage.within(&old), &recipe)?;
                let usage = shelf.usage.carried_over(&old, &new.baseline.view());
                shelf.push(new.baseline, usage);
                Ok(new.notes)
            },
        );
        Ok(())
    }

    fn relearn(&mut self, model_only: bool, goal: Option<Span>) -> Result<String> {
        let purpose = match (self.shelf.needs_learning() && self.config.learn.is_some(), model_only)
        {
            (true, true) => {
                bail!("the first baseline is still being learned; leave out --model-only")
            }
            (true, false) => Purpose::First,
            (false, true) => Purpose::ModelOnly,
            (false, false) => Purpose::Whole,
        };
        ensure!(
            !model_only || self.input.has_outputs,
            "this agent is given no model outputs; leave out --model-only"
        );
        let goal = goal.or(self.config.learn).or_else(|| self.reference_length());
        let goal =
            goal.filter(|goal| !goal.is_zero()).context("give a duration above 0, such as 2h")?;
        super::learning::check_goal(goal, self.is_timed)?;
        self.set_lesson(Some(Lesson::new(purpose, goal, self.shelf.current_id())));
        let meanwhile =
            if model_only { "Camera alerts carry on" } else { "Only gross faults are raised" };
        Ok(format!("Learning from the next {goal}. {meanwhile} meanwhile."))
    }

    /// How much footage the baseline was made from.
    fn reference_length(&self) -> Option<Span> {
        let origin = self.shelf.current()?.view().origin;
        Some(match origin.millis / 1000 {
            seconds @ 1.. if self.is_timed => Span::Time(Duration::from_secs(seconds)),
            _ => Span::Frames(origin.frames.try_into().ok()?),
        })
    }

    fn abandon_lesson(&mut self) -> Result<String> {
        let is_first = self.lesson.as_ref().is_some_and(|lesson| lesson.purpose == Purpose::First);
        ensure!(
            !is_first,
            "the first baseline is still being learned, so there is none to go back to"
        );
        self.set_lesson(None);
        Ok("Relearning is abandoned, and the baseline is as it was.".into())
    }

    fn roll_back(&mut self, answer: &Answer) -> Result<()> {
        self.shelf.clone().pop()?;
        self.change_baseline(Cause::RolledBack, Some(answer.clone()), |shelf| {
            shelf.pop().map(|()| Notes::default())
        });
        Ok(())
    }
}

fn duration(seconds: f64) -> Result<Duration> {
    config::duration(&seconds.to_string()).map_err(|error| anyhow!(error))
}
