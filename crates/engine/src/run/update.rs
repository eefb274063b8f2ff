//! Brings the tasks of a survey up to date.

use std::collections::{BTreeMap, HashSet};

use calibo_base::{Error, Result};

use super::{
    control::Control,
    executor::{Ended, Executor},
    job::Job,
    scheduler::{Agenda, Scheduler, Slot},
};
use crate::{
    plan::TaskId,
    survey::{State, Survey},
};

pub struct Update<'a> {
    pub survey: Survey<'a>,
    pub ran: HashSet<TaskId>,
    pub failures: BTreeMap<TaskId, Error>,
}

impl<'a> Update<'a> {
    pub fn run(survey: Survey<'a>, control: &Control, executor: &mut dyn Executor) -> Result<Self> {
        let results = survey.results;
        let mut update = Self { survey, ran: HashSet::new(), failures: BTreeMap::new() };
        let mut scheduler = Scheduler::new(results, control, executor);
        // A task may turn out to need an input of which only the digest is known. The next round computes that input.
        while !update.survey.is_idle() {
            let (ran, slots) = (update.ran.len(), update.slots(control.deadline.is_some()));
            let states = Vec::from_iter(results.wanted.iter().map(|&id| update.survey.state(id)));
            scheduler.run(slots, &mut update)?;
            update.survey.renew();
            let is_stuck =
                update.ran.len() == ran && results.wanted.iter().map(|&id| update.survey.state(id)).eq(states);
            if is_stuck || scheduler.is_stopping() || control.is_over()() {
                break;
            }
        }
        Ok(update)
    }

    /// The tasks that may run, and all that follow them. If it `goes_by_parts`, a task's turn begins with its part, which
    /// is the first committed task that needs it. Otherwise all have the same turn.
    fn slots(&self, goes_by_parts: bool) -> Vec<Slot> {
        let (survey, plan) = (&self.survey, self.survey.results.plan);
        let mut is_open = vec![false; plan.tasks.len()];
        let mut ids = survey.results.wanted.clone();
        ids.retain(|&id| {
            let follows = survey.state(id) != State::Pinned && plan.tasks[id].upstream().any(|input| is_open[input]);
            is_open[id] = survey.state(id) >= State::Needed || follows;
            is_open[id]
        });
        let mut parts = vec![TaskId::MAX; plan.tasks.len()];
        for &id in ids.iter().rev().filter(|_| goes_by_parts) {
            let is_committed = plan.stage_of(id).is_in_parts || !plan.tasks[id].publish.is_empty();
            if is_committed && survey.state(id) >= State::Needed {
                parts[id] = id;
            }
            plan.tasks[id].upstream().for_each(|input| parts[input] = parts[input].min(parts[id]));
        }
        // A committed task follows its last input at once. If two stages sum up the same runs, a run that is cut off
        // then leaves both of their parts, and the next one need not repeat those runs for the second stage.
        let turn = |id: TaskId| match parts[id] == id {
            true => (plan.tasks[id].upstream().map(|input| parts[input]).max().unwrap_or(id), id),
            false => (parts[id], parts[id]),
        };
        ids.into_iter().map(|id| Slot { id, turn: turn(id), is_expected: survey.state(id) >= State::Needed }).collect()
    }
}

impl Agenda for Update<'_> {
    fn prepare(&mut self, id: TaskId) -> Option<Job> {
        let recipe = self.survey.revisit(id)?;
        Job::new(self.survey.results, id, recipe, &self.survey.recorded)
    }

    fn finish(&mut self, Ended { id, outcome, .. }: Ended) {
        match outcome {
            Ok(()) => _ = self.ran.insert(id),
            Err(error) => _ = self.failures.insert(id, error),
        }
        self.survey.revisit(id);
    }
}
