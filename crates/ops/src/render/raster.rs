//! SVG to PNG, with an embedded font, so that every machine draws the same pixels.

use std::fmt::Display;

use calibo_base::{Error, Result};
use resvg::{tiny_skia, usvg};

/// A figure has 100 units to the inch, so this is 300 dots per inch.
const SCALE: f32 = 3.0;

pub fn failed(cause: impl Display) -> Error {
    Error::failure(format!("cannot draw the figure: {cause}"))
}

/// Parses SVG, and sets its text in the embedded font.
pub fn tree(svg: &str) -> Result<usvg::Tree> {
    let font = usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_data(dejavu::sans::regular().to_vec());
        fonts
    });
    let resolvers = usvg::Resolvers { font: &font, ..usvg::Resolvers::default() };
    usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(failed)
}

pub fn png(tree: &usvg::Tree) -> Result<Vec<u8>> {
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * SCALE).ceil() as u32);
    let mut pixels = tiny_skia::Pixmap::new(width, height).ok_or_else(|| failed("it has no area"))?;
    resvg::render(tree, tiny_skia::Transform::from_scale(SCALE, SCALE), &mut pixels.as_mut());
    pixels.encode_png().map_err(failed)
}
