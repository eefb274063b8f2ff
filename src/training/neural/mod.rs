//! The neural classifiers, in single precision and to the same bits at every vector width.

mod convolution;
mod dense;
mod epochs;
mod head;
mod images;
mod product;
mod text;

pub(crate) use epochs::Setting;
pub(crate) use images::{Architecture, Images, SIDE};
pub(crate) use text::Texts;
