//! The list of operations, and the components that a program may add.

use std::sync::Arc;

use calibo_base::component::{Component, Registry};
use calibo_core::{
    acquisition::{
        Acquisition, acquisitions,
        planning::{Rule, rules},
    },
    search::Methods,
    surrogate::{Surrogate, surrogates},
};
use calibo_engine::{
    key::code::{Fingerprints, Operations},
    operation::Operation,
};

use crate::{lecture, programs, report, study, table_files, tables};

/// The built-in components, and any that you add. Yours replaces a built-in component of the same name.
pub struct Extensions {
    surrogates: Registry<dyn Surrogate>,
    acquisitions: Registry<dyn Acquisition>,
    rules: Registry<dyn Rule>,
    operations: Registry<dyn Operation>,
}

impl Default for Extensions {
    fn default() -> Self {
        let surrogates = surrogates()
            .with_build(|model: programs::external::External, _| model.select())
            .with_build(|model: programs::python::Python, _| model.surrogate())
            .with_build(programs::recalibrator::RecalibratedOnline::select);
        let acquisitions = acquisitions().with_build(|rule: programs::python::Python, _| rule.acquisition());
        Self { surrogates, acquisitions, rules: rules(), operations: Registry::of("operation") }
    }
}

impl Extensions {
    /// Adds a surrogate.
    pub fn surrogate<C: Component + Surrogate>(self) -> Self {
        Self { surrogates: self.surrogates.with(|model: C| Box::new(model)), ..self }
    }

    /// Adds an acquisition, which works with any surrogate.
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
pub struct Registries {
    pub methods: Methods,
    pub operations: Operations,
}

impl Registries {
    /// `grids` are the built-in operations that lie in a crate above this one.
    pub fn new(grids: Registry<dyn Operation>, added: Extensions, fingerprints: &'static Fingerprints) -> Self {
        let methods = Methods {
            surrogates: Arc::new(added.surrogates),
            acquisitions: Arc::new(added.acquisitions),
            rules: Arc::new(added.rules),
        };
        let registry = operations(&methods).join(grids).join(added.operations);
        Self { methods, operations: Operations { registry, fingerprints, read_sheet: table_files::read_sheet } }
    }
}

/// The built-in operations.
fn operations(methods: &Methods) -> Registry<dyn Operation> {
    let optimisers = Registry::of("optimiser").with_build(|own: programs::python::Python, _| own.optimiser());
    let for_runs = study::bo::Parts {
        surrogates: methods.surrogates.clone(),
        acquisitions: methods.acquisitions.clone(),
        optimisers: Arc::new(optimisers),
    };
    let (for_replays, for_campaigns) = (for_runs.clone(), methods.clone());
    let metrics = Registry::<dyn study::metric::Metric>::of("metric");
    let metrics = Arc::new(metrics.with_build(|metric: programs::python::Python, _| metric.metric()));
    Registry::<dyn Operation>::of("operation")
        .with_build(move |op: study::metrics::GatherMetrics, _| op.select(&metrics))
        .describing::<study::metrics::GatherMetrics>()
        .with_build(|op: study::python_split::PythonSplit, _| op.select())
        .describing::<study::python_split::PythonSplit>()
        .with_build(move |op: study::bo::Bo, _| op.select(&for_runs))
        .describing::<study::bo::Bo>()
        .with_build(move |op: study::bo::Replay, _| op.select(&for_replays))
        .describing::<study::bo::Replay>()
        .with_build(|op: study::added_split::AddedSplit, _| op.select())
        .describing::<study::added_split::AddedSplit>()
        .with_build(move |op: lecture::campaign::SimulateCampaign, _| op.select(&for_campaigns))
        .describing::<lecture::campaign::SimulateCampaign>()
        .with_build(|op: study::authors_grid::AuthorsGrid, _| op.select())
        .describing::<study::authors_grid::AuthorsGrid>()
        .with_build(|op: programs::command::RunCommand, _| op.select())
        .describing::<programs::command::RunCommand>()
        .described(|op: tables::beside::Beside| Box::new(op))
        .described(|op: tables::beside_fit::BesideFit| Box::new(op))
        .described(|op: tables::concat::Concat| Box::new(op))
        .described(|op: tables::correlate::Correlate| Box::new(op))
        .described(|op: tables::curves::Curves| Box::new(op))
        .described(|op: tables::estimate::Estimation| Box::new(op))
        .described(|op: tables::ols::Ols| Box::new(op))
        .described(|op: tables::pivot::Pivot| Box::new(op))
        .described(|op: tables::rank::Rank| Box::new(op))
        .described(|op: tables::read_table::ReadTable| Box::new(op))
        .described(|op: tables::refit::Refit| Box::new(op))
        .described(|op: tables::row::Row| Box::new(op))
        .described(|op: tables::summarise::Summarise| Box::new(op))
        .described(|op: study::curve_simulation::CurveSimulation| Box::new(op))
        .described(|op: study::reliability::Reliability| Box::new(op))
        .described(|op: study::scaling_simulation::ScalingSimulation| Box::new(op))
        .described(|op: study::step_means::StepMeans| Box::new(op))
        .described(|op: study::step_sums::StepSums| Box::new(op))
        .described(|op: study::steps::Steps| Box::new(op))
        .described(|op: study::synthetic_split::SyntheticSplit| Box::new(op))
        .described(|op: study::table_split::TableSplit| Box::new(op))
        .described(|op: study::grid_statistics::GridStatistics| Box::new(op))
        .described(|op: lecture::drawn_field::DrawnField| Box::new(op))
        .described(|op: lecture::guarantee::Guarantee| Box::new(op))
        .described(|op: lecture::matrix_field::MatrixField| Box::new(op))
        .described(|op: lecture::outcomes::Outcomes| Box::new(op))
        .described(|op: report::curve_figure::CurveFigure| Box::new(op))
        .described(|op: report::landscape_figure::LandscapeFigure| Box::new(op))
        .described(|op: report::page::Page| Box::new(op))
        .described(|op: report::path_figure::PathFigure| Box::new(op))
        .described(|op: report::picture::Picture| Box::new(op))
        .described(|op: report::plot::PlotFigure| Box::new(op))
        .described(|op: report::rank_figure::RankFigure| Box::new(op))
        .described(|op: report::scaling_figure::ScalingFigure| Box::new(op))
        .described(|op: report::table::RenderTable| Box::new(op))
        .described(|op: report::text::Text| Box::new(op))
}
