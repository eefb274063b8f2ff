//! Which combination of hyperparameters a neural training gets, and the rows that it gives.

use calibo_base::{
    Result,
    settings::{positive, require, within},
    table::{Table, Values},
};
use calibo_core::numeric::{Rng, Seed};
use calibo_engine::operation::Artifact;
use calibo_ops::{span::Span, unless_default::is_default};
use calibo_table::binary;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::neural::Setting;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Axes {
    epochs: usize,
    dropout: Span,
    learning_rate: Span,
    /// Whether `learning_rate` is in natural logs.
    log_learning_rate: bool,
    batch_size: Span,
    hidden: Span,
    /// Whether the first batch size is tried at the first width only.
    #[serde(default, skip_serializing_if = "is_default")]
    first_batch_at_first_width: bool,
}

impl Axes {
    /// Checks the axes, and that the training number `index` lies within the grid.
    pub fn check(&self, index: usize) -> Result<()> {
        self.check_ranges().map_err(|error| error.under("axes"))?;
        within("index", index, 0..=self.combinations() - 1)
    }

    fn check_ranges(&self) -> Result<()> {
        within("epochs", self.epochs, 1..=10_000)?;
        for (key, span, range) in [
            ("dropout", self.dropout, 0.0..=0.99),
            ("batch_size", self.batch_size, 1.0..=1e5),
            ("hidden", self.hidden, 1.0..=4096.0),
        ] {
            span.check(key)?;
            [span.from, span.to].into_iter().try_for_each(|end| within(key, end, range.clone()))?;
        }
        require(
            "first_batch_at_first_width",
            !self.first_batch_at_first_width || self.batch_size.count > 1,
            "be false if there is only one batch size",
        )?;
        self.learning_rate.check("learning_rate")?;
        self.rates().into_iter().try_for_each(|rate| positive("learning_rate", rate))?;
        require(
            "hidden",
            self.triples() <= 1_000_000,
            "make at most a million combinations with `dropout` and `learning_rate`",
        )
    }

    fn triples(&self) -> usize {
        self.dropout.count * self.learning_rate.count * self.hidden.count
    }

    fn combinations(&self) -> usize {
        let wider = self.triples() - self.triples() / self.hidden.count;
        self.triples() * self.batch_size.count - if self.first_batch_at_first_width { wider } else { 0 }
    }

    fn rates(&self) -> Vec<f64> {
        self.learning_rate
            .values()
            .into_iter()
            .map(|rate| if self.log_learning_rate { libm::exp(rate) } else { rate })
            .collect()
    }

    /// The hyperparameters of training number `index`. Trainings come in rounds. A round has every triple of dropout,
    /// rate and width once, in a seeded order. It deals the batch sizes out in turn, starting one further on than the
    /// round before. So each round is balanced, and all rounds together are the full grid. Triples that skip the first
    /// batch size are dealt the other sizes separately, and are left out of the last round.
    fn setting(&self, index: usize) -> Setting {
        let mut order: Vec<usize> = (0..self.triples()).collect();
        order.shuffle(&mut Seed::of(["grid design"]).rng());
        let (round, position) = (index / order.len(), index % order.len());
        let (widths, rates, sizes) = (self.hidden.count, self.learning_rate.count, self.batch_size.count);
        let lacking = |triple: usize| usize::from(self.first_batch_at_first_width && !triple.is_multiple_of(widths));
        order.retain(|&triple| round < sizes - lacking(triple));
        let triple = order[position];
        let turn = order[..position].iter().filter(|&&other| lacking(other) == lacking(triple)).count();
        let size = lacking(triple) + (turn + round) % (sizes - lacking(triple));
        Setting {
            epochs: self.epochs,
            dropout: self.dropout.values()[triple / widths / rates],
            learning_rate: self.rates()[triple / widths % rates],
            batch_size: self.batch_size.values()[size].round() as usize,
            hidden: self.hidden.values()[triple % widths].round() as usize,
        }
    }

    /// Runs training number `index`, and gives a row for each epoch.
    pub fn rows(&self, index: usize, seed: u64, train: impl FnOnce(Setting, &mut Rng) -> Vec<f64>) -> Result<Artifact> {
        let setting = self.setting(index);
        let Setting { epochs, dropout, learning_rate, batch_size, hidden } = setting;
        let accuracies =
            train(setting, &mut Seed::of([dropout, learning_rate]).child(batch_size).child(hidden).child(seed).rng());
        // Six digits keep the pinned files small.
        let short = |value: f64| format!("{value:.5e}").parse().unwrap_or(value);
        let table = Table::new([
            ("epochs", Values::Integers((1..=epochs as i64).collect())),
            ("dropout", Values::Numbers(vec![short(dropout); epochs])),
            ("learning_rate", Values::Numbers(vec![short(learning_rate); epochs])),
            ("batch_size", Values::Integers(vec![batch_size as i64; epochs])),
            ("hidden", Values::Integers(vec![hidden as i64; epochs])),
            ("accuracy", Values::Numbers(accuracies.into_iter().map(short).collect())),
        ])?;
        Ok(Artifact::default().with("table.bin", binary::encode(&table)?))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{Axes, Span};

    fn axes(first_batch_at_first_width: bool) -> Axes {
        let span = |count: usize| Span { from: 1.0, to: count as f64, count };
        Axes {
            epochs: 1,
            dropout: span(3),
            learning_rate: span(4),
            log_learning_rate: false,
            batch_size: span(6),
            hidden: span(5),
            first_batch_at_first_width,
        }
    }

    fn levels(axes: &Axes, index: usize) -> [usize; 4] {
        let setting = axes.setting(index);
        [setting.dropout as usize, setting.learning_rate as usize, setting.batch_size, setting.hidden]
    }

    #[test]
    fn the_first_batch_size_can_be_kept_to_the_first_width() {
        let (whole, cut) = (axes(false), axes(true));
        let expected: BTreeSet<_> =
            (0..360).map(|index| levels(&whole, index)).filter(|&[_, _, size, width]| size > 1 || width == 1).collect();
        assert_eq!(cut.combinations(), expected.len());
        assert_eq!((0..cut.combinations()).map(|index| levels(&cut, index)).collect::<BTreeSet<_>>(), expected);
        let triples = (0..60).map(|index| levels(&cut, index)).map(|[dropout, rate, _, width]| [dropout, rate, width]);
        assert_eq!(triples.collect::<BTreeSet<_>>().len(), 60);
        // The 48 triples without the first size share five sizes, and the other 12 share all six.
        let counts = [1, 2, 3, 4, 5, 6].map(|size| (0..60).filter(|&index| levels(&cut, index)[2] == size).count());
        assert_eq!(counts, [2, 12, 12, 12, 11, 11]);
    }

    #[test]
    fn each_round_is_balanced_and_all_rounds_are_the_full_grid() {
        let levels = |index| levels(&axes(false), index);
        for (axis, count) in [3, 4, 6, 5].into_iter().enumerate() {
            assert!(
                (1..=count).all(|level| (60..120).filter(|&index| levels(index)[axis] == level).count() == 60 / count)
            );
        }
        assert_eq!((0..360).map(levels).collect::<BTreeSet<_>>().len(), 360);
    }
}
