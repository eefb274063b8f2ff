//! All that an optimiser has been told. Its models, its random streams and what it may propose follow from this alone.

/// The result of each outcome in one experiment, in the user's units.
pub(super) struct Results(pub Vec<Option<f64>>);

impl Results {
    pub fn of(&self, outcome: usize) -> Option<f64> {
        self.0.get(outcome).copied().flatten()
    }
}

/// How an experiment ended.
pub(super) enum Ending {
    Measured(Results),
    /// It was stopped early, and this is what its objective would have been, by estimate.
    Stopped(f64),
    Failed,
    /// It was ruled out, and teaches nothing.
    Excluded,
}

/// The experiments, each named by the index of its candidate in the space.
#[derive(Default)]
pub(super) struct History {
    /// In the order in which they ended.
    ended: Vec<(usize, Ending)>,
    /// In the order in which they began.
    pending: Vec<usize>,
}

impl History {
    pub fn begin(&mut self, candidate: usize) {
        self.pending.push(candidate);
    }

    /// Ends the earliest experiment on `candidate` that is pending, or else adds one that never was.
    pub fn end(&mut self, candidate: usize, ending: Ending) {
        if let Some(place) = self.pending.iter().position(|&other| other == candidate) {
            self.pending.remove(place);
        }
        self.ended.push((candidate, ending));
    }

    pub fn pending(&self) -> &[usize] {
        &self.pending
    }

    pub fn measurements(&self) -> impl Iterator<Item = (usize, &Results)> {
        self.ended.iter().filter_map(|(candidate, ending)| match ending {
            Ending::Measured(results) => Some((*candidate, results)),
            Ending::Stopped(_) | Ending::Failed | Ending::Excluded => None,
        })
    }

    pub fn measured(&self) -> impl Iterator<Item = usize> {
        self.measurements().map(|(candidate, _)| candidate)
    }

    pub fn failed(&self) -> impl Iterator<Item = usize> {
        self.ended.iter().filter(|(_, ending)| matches!(ending, Ending::Failed)).map(|(candidate, _)| *candidate)
    }

    /// The experiments that were stopped or ruled out.
    pub fn given_up(&self) -> impl Iterator<Item = usize> {
        let given_up = self.ended.iter().filter(|(_, ending)| matches!(ending, Ending::Stopped(_) | Ending::Excluded));
        given_up.map(|(candidate, _)| *candidate)
    }

    /// Each experiment that has ended and teaches something, and whether it worked.
    pub fn successes(&self) -> impl Iterator<Item = (usize, bool)> {
        let tried = self.ended.iter().filter(|(_, ending)| !matches!(ending, Ending::Excluded));
        tried.map(|(candidate, ending)| (*candidate, !matches!(ending, Ending::Failed)))
    }

    /// Every experiment that has worked, is pending or has failed.
    pub fn taken(&self) -> impl Iterator<Item = usize> {
        let worked = self.successes().filter(|(_, has_worked)| *has_worked).map(|(candidate, _)| candidate);
        worked.chain(self.pending.iter().copied()).chain(self.failed())
    }

    /// The candidates that can't be proposed any more. With `repeats`, one that is measured or pending still can.
    pub fn spent(&self, repeats: bool) -> impl Iterator<Item = usize> {
        let ended = self.ended.iter().filter(move |(_, ending)| !(repeats && matches!(ending, Ending::Measured(_))));
        ended.map(|(candidate, _)| candidate).chain(self.pending.iter().filter(move |_| !repeats)).copied()
    }

    /// Each candidate that has a result for `outcome`, or an estimate of it, with that value.
    pub fn results(&self, outcome: usize) -> impl Iterator<Item = (usize, f64)> {
        self.ended.iter().filter_map(move |(candidate, ending)| match ending {
            Ending::Measured(results) => Some((*candidate, results.of(outcome)?)),
            Ending::Stopped(estimate) if outcome == 0 => Some((*candidate, *estimate)),
            _ => None,
        })
    }

    pub fn has_results(&self, outcome: usize) -> bool {
        self.results(outcome).next().is_some()
    }

    /// Whether two results of `outcome` differ.
    pub fn varies(&self, outcome: usize) -> bool {
        let mut values = self.results(outcome).map(|(_, value)| value);
        values.next().is_some_and(|first| values.any(|value| value != first))
    }
}
