//! The neural classifiers. They use single precision, and give the same bits at every vector width.

mod convolutions;
mod dense;
mod epochs;
mod first_convolution;
mod head;
mod images;
mod machine;
mod matrix;
mod pooling;
mod portable;
mod product;
mod second_convolution;
mod text;
mod vector;
mod winograd;
mod words;

pub use epochs::{Recipe, Setting};
pub use first_convolution::SIDE;
pub use images::{Architecture, Images, Normalisation};
pub use machine::require_optimised;
pub use text::Texts;
pub use words::{Tokenizer, Vocabulary};
