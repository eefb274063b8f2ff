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
            Ending::Failed | Ending::Excluded => None,
        })
    }

    pub fn measured(&self) -> impl Iterator<Item = usize> {
        self.measurements().map(|(candidate, _)| candidate)
    }

    pub fn failed(&self) -> impl Iterator<Item = usize> {
        self.ended.iter().filter(|(_, ending)| matches!(ending, Ending::Failed)).map(|(candidate, _)| *candidate)
    }

    /// Every experiment that was measured, is pending or has failed.
    pub fn taken(&self) -> impl Iterator<Item = usize> {
        self.measured().chain(self.pending.iter().copied()).chain(self.failed())
    }

    /// The candidates that can't be proposed any more. With `repeats`, one that is measured or pending still can.
    pub fn spent(&self, repeats: bool) -> impl Iterator<Item = usize> {
        let ended = self.ended.iter().filter(move |(_, ending)| !(repeats && matches!(ending, Ending::Measured(_))));
        ended.map(|(candidate, _)| candidate).chain(self.pending.iter().filter(move |_| !repeats)).copied()
    }

    /// Each candidate that has a result for `outcome`, with that result.
    pub fn results(&self, outcome: usize) -> impl Iterator<Item = (usize, f64)> {
        self.measurements().filter_map(move |(candidate, results)| Some((candidate, results.of(outcome)?)))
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
