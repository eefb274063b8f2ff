//! The list of this crate's operations.

use calibo_base::component::Registry;
use calibo_engine::operation::Operation;

pub fn operations() -> Registry<dyn Operation> {
    Registry::<dyn Operation>::of("operation")
        .described(|op: crate::download::Download| Box::new(op))
        .described(|op: crate::image_examples::ImageExamples| Box::new(op))
        .described(|op: crate::image_grid::ImageGrid| Box::new(op))
        .described(|op: crate::news_articles::NewsArticles| Box::new(op))
        .described(|op: crate::news_examples::NewsExamples| Box::new(op))
        .described(|op: crate::news_grid::NewsGrid| Box::new(op))
        .described(|op: crate::svm_grid::SvmGrid| Box::new(op))
        .described(|op: crate::tree_grid::TreeGrid| Box::new(op))
}
