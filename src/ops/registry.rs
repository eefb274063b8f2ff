//! The list of operations.

use super::{
    bo::Bo, concat::Concat, correlate::Correlate, curve_figure::CurveFigure, curve_simulation::CurveSimulation,
    download::Download, image_examples::ImageExamples, image_grid::ImageGrid, landscape_figure::LandscapeFigure,
    metrics::GatherMetrics, news_examples::NewsExamples, news_grid::NewsGrid, ols::Ols, page::Page, row::Row,
    scaling_figure::ScalingFigure, scaling_simulation::ScalingSimulation, summarise::Summarise, svm_grid::SvmGrid,
    synthetic_split::SyntheticSplit, table::RenderTable, table_split::TableSplit, tree_grid::TreeGrid,
};
use crate::{acquisition::acquisitions, component::Registry, engine::operation::Operation, surrogate::surrogates};

pub fn operations() -> Registry<dyn Operation> {
    // `bo` is handed the registries, so that its fingerprint holds only the entries that it selects.
    let (surrogates, acquisitions) = (surrogates(), acquisitions());
    Registry::<dyn Operation>::of("operation")
        .with_build(move |op: Bo| op.select(&surrogates, &acquisitions))
        .with(|op: Download| Box::new(op))
        .with(|op: ImageExamples| Box::new(op))
        .with(|op: ImageGrid| Box::new(op))
        .with(|op: NewsExamples| Box::new(op))
        .with(|op: NewsGrid| Box::new(op))
        .with(|op: SvmGrid| Box::new(op))
        .with(|op: TreeGrid| Box::new(op))
        .with(|op: SyntheticSplit| Box::new(op))
        .with(|op: TableSplit| Box::new(op))
        .with(|op: GatherMetrics| Box::new(op))
        .with(|op: Row| Box::new(op))
        .with(|op: Concat| Box::new(op))
        .with(|op: Summarise| Box::new(op))
        .with(|op: Ols| Box::new(op))
        .with(|op: Correlate| Box::new(op))
        .with(|op: CurveSimulation| Box::new(op))
        .with(|op: ScalingSimulation| Box::new(op))
        .with(|op: RenderTable| Box::new(op))
        .with(|op: CurveFigure| Box::new(op))
        .with(|op: ScalingFigure| Box::new(op))
        .with(|op: LandscapeFigure| Box::new(op))
        .with(|op: Page| Box::new(op))
}
