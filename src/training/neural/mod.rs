//! The neural classifiers, in single precision and to the same bits at every vector width.

#[cfg(target_arch = "x86_64")]
mod avx512;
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

pub(crate) use epochs::{Recipe, Setting};
pub(crate) use first_convolution::SIDE;
pub(crate) use images::{Architecture, Images, Normalisation};
pub(crate) use text::Texts;
pub(crate) use words::{Tokenizer, Vocabulary};
