//! The list of operations, and the parts that a program may add.

use std::sync::Arc;

use super::{
    authors_grid::AuthorsGrid, beside::Beside, bo::Bo, campaign::SimulateCampaign, command::RunCommand, concat::Concat,
    correlate::Correlate, curve_figure::CurveFigure, curve_simulation::CurveSimulation, curves::Curves,
    download::Download, drawn_field::DrawnField, estimate::Estimation, external::External,
    grid_statistics::GridStatistics, guarantee::Guarantee, image_examples::ImageExamples, image_grid::ImageGrid,
    landscape_figure::LandscapeFigure, matrix_field::MatrixField, metrics::GatherMetrics, news_examples::NewsExamples,
    news_grid::NewsGrid, ols::Ols, outcomes::Outcomes, page::Page, path_figure::PathFigure, pivot::Pivot,
    plot::PlotFigure, rank::Rank, read_table::ReadTable, refit::Refit, reliability::Reliability, row::Row,
    scaling_figure::ScalingFigure, scaling_simulation::ScalingSimulation, summarise::Summarise, svm_grid::SvmGrid,
    synthetic_split::SyntheticSplit, table::RenderTable, table_split::TableSplit, tree_grid::TreeGrid,
};
use crate::{
    acquisition::{
        Acquisition, acquisitions,
        planning::{Rule, rules},
    },
    component::{Component, Registry},
    engine::operation::Operation,
    surrogate::{Surrogate, surrogates},
};

/// The built-in parts, and any of your own. One of yours replaces a built-in one of the same name.
pub struct Extensions {
    surrogates: Registry<dyn Surrogate>,
    acquisitions: Registry<dyn Acquisition>,
    rules: Registry<dyn Rule>,
    operations: Registry<dyn Operation>,
}

impl Default for Extensions {
    fn default() -> Self {
        let surrogates = surrogates().with_build(|model: External, _| model.select());
        Self { surrogates, acquisitions: acquisitions(), rules: rules(), operations: Registry::of("operation") }
    }
}

impl Extensions {
    /// Adds a surrogate.
    pub fn surrogate<C: Component + Surrogate>(self) -> Self {
        Self { surrogates: self.surrogates.with(|model: C| Box::new(model)), ..self }
    }

    /// Adds an acquisition, which any surrogate can serve.
    pub fn acquisition<C: Component + Acquisition>(self) -> Self {
        Self { acquisitions: self.acquisitions.with(|rule: C| Box::new(rule)), ..self }
    }

    /// Adds a rule that chooses among actions.
    pub fn rule<C: Component + Rule>(self) -> Self {
        Self { rules: self.rules.with(|rule: C| Box::new(rule)), ..self }
    }

    /// Adds an operation.
    pub fn operation<C: Component + Operation>(self) -> Self {
        Self { operations: self.operations.with(|op: C| Box::new(op)), ..self }
    }
}

/// All that a command can select.
pub struct Parts {
    pub surrogates: Arc<Registry<dyn Surrogate>>,
    pub acquisitions: Arc<Registry<dyn Acquisition>>,
    pub rules: Arc<Registry<dyn Rule>>,
    pub operations: Registry<dyn Operation>,
}

impl From<Extensions> for Parts {
    fn from(added: Extensions) -> Self {
        let (surrogates, acquisitions, rules) =
            (Arc::new(added.surrogates), Arc::new(added.acquisitions), Arc::new(added.rules));
        let operations = operations(surrogates.clone(), acquisitions.clone(), rules.clone()).join(added.operations);
        Self { surrogates, acquisitions, rules, operations }
    }
}

/// `bo` and `campaign` are handed the registries, so that their fingerprints hold only the entries that they select.
fn operations(
    surrogates: Arc<Registry<dyn Surrogate>>,
    acquisitions: Arc<Registry<dyn Acquisition>>,
    rules: Arc<Registry<dyn Rule>>,
) -> Registry<dyn Operation> {
    Registry::<dyn Operation>::of("operation")
        .with_build(move |op: Bo, _| op.select(&surrogates, &acquisitions))
        .describing::<Bo>()
        .described(|op: Download| Box::new(op))
        .described(|op: ImageExamples| Box::new(op))
        .described(|op: ImageGrid| Box::new(op))
        .described(|op: NewsExamples| Box::new(op))
        .described(|op: NewsGrid| Box::new(op))
        .described(|op: SvmGrid| Box::new(op))
        .described(|op: TreeGrid| Box::new(op))
        .with_build(|op: AuthorsGrid, _| op.select())
        .describing::<AuthorsGrid>()
        .described(|op: GridStatistics| Box::new(op))
        .described(|op: SyntheticSplit| Box::new(op))
        .described(|op: TableSplit| Box::new(op))
        .described(|op: GatherMetrics| Box::new(op))
        .described(|op: Row| Box::new(op))
        .described(|op: Concat| Box::new(op))
        .described(|op: Summarise| Box::new(op))
        .described(|op: Ols| Box::new(op))
        .described(|op: Correlate| Box::new(op))
        .described(|op: CurveSimulation| Box::new(op))
        .described(|op: ScalingSimulation| Box::new(op))
        .described(|op: RenderTable| Box::new(op))
        .described(|op: CurveFigure| Box::new(op))
        .described(|op: ScalingFigure| Box::new(op))
        .described(|op: LandscapeFigure| Box::new(op))
        .described(|op: Estimation| Box::new(op))
        .described(|op: Curves| Box::new(op))
        .described(|op: PlotFigure| Box::new(op))
        .described(|op: PathFigure| Box::new(op))
        .described(|op: MatrixField| Box::new(op))
        .described(|op: DrawnField| Box::new(op))
        .with_build(move |op: SimulateCampaign, _| op.select(&rules))
        .describing::<SimulateCampaign>()
        .described(|op: Outcomes| Box::new(op))
        .described(|op: Guarantee| Box::new(op))
        .described(|op: ReadTable| Box::new(op))
        .with_build(|op: RunCommand, _| op.select())
        .describing::<RunCommand>()
        .described(|op: Refit| Box::new(op))
        .described(|op: Rank| Box::new(op))
        .described(|op: Reliability| Box::new(op))
        .described(|op: Beside| Box::new(op))
        .described(|op: Pivot| Box::new(op))
        .described(|op: Page| Box::new(op))
}
