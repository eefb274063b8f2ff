//! SVG to PNG, with an embedded font, so that every machine draws the same pixels.

use std::{cmp::Reverse, collections::BTreeMap, fmt::Display};

use calibo_base::{Error, Result};
use resvg::{tiny_skia, usvg};

/// A figure has 100 units to the inch, so this is 300 dots per inch.
const SCALE: f32 = 3.0;
const MAX_COLOURS: usize = 256;

type Colour = [u8; 4];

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

/// Draws with a palette, which makes the file less than half as large.
pub fn png(tree: &usvg::Tree) -> Result<Vec<u8>> {
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * SCALE).ceil() as u32);
    let mut pixels = tiny_skia::Pixmap::new(width, height).ok_or_else(|| failed("it has no area"))?;
    pixels.fill(tiny_skia::Color::WHITE);
    resvg::render(tree, tiny_skia::Transform::from_scale(SCALE, SCALE), &mut pixels.as_mut());
    let (palette, indices) = indexed(pixels.data().as_chunks().0);
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_filter(png::Filter::NoFilter);
    encoder.set_palette(Vec::from_iter(palette.iter().flat_map(|colour| &colour[..3]).copied()));
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&indices)).map_err(failed)?;
    Ok(bytes)
}

/// A palette, and each pixel's place in it. The commonest colours stay exact, and a rarer one joins one that is near.
/// Unlike the usual quantisers, this needs no floats, so it gives the same file everywhere.
fn indexed(pixels: &[Colour]) -> (Vec<Colour>, Vec<u8>) {
    // As one number, a colour is much quicker to compare.
    let packed = u32::from_be_bytes;
    let runs = pixels.chunk_by(|a, b| packed(*a) == packed(*b));
    let runs = Vec::from_iter(runs.map(|run| (packed(run[0]), run.len())));
    let mut counts = BTreeMap::<u32, usize>::new();
    runs.iter().for_each(|&(colour, length)| *counts.entry(colour).or_default() += length);
    let mut colours = Vec::from_iter(counts.keys().map(|colour| colour.to_be_bytes()));
    colours.sort_by_key(|colour| Reverse(counts[&packed(*colour)]));
    let distance = |a: &Colour, b: &Colour| a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2]));
    let spaced = |gap: u8| {
        let mut palette = Vec::new();
        for colour in &colours {
            if palette.iter().all(|kept| distance(kept, colour) > gap) {
                palette.push(*colour);
            }
            if palette.len() > MAX_COLOURS {
                return None;
            }
        }
        Some(palette)
    };
    let palette = (0..=u8::MAX).find_map(spaced).unwrap_or_default();
    let nearest = |colour: &Colour| (0..palette.len()).min_by_key(|&place| distance(&palette[place], colour));
    let places = BTreeMap::from_iter(colours.iter().map(|own| (packed(*own), nearest(own).unwrap_or(0) as u8)));
    let (mut indices, mut start) = (vec![0; pixels.len()], 0);
    for (colour, length) in runs {
        indices[start..start + length].fill(places[&colour]);
        start += length;
    }
    (palette, indices)
}

#[cfg(test)]
mod tests {
    use resvg::tiny_skia::Pixmap;

    use super::{png, tree};

    #[test]
    fn flat_colours_stay_exact_and_a_thousand_others_stay_near() {
        let shade = |cell: u32| [cell % 32 * 2, cell / 32 * 2, 200].map(|level| level as u8);
        let rectangle = |x: u32, y: u32, width: u32, [r, g, b]: [u8; 3]| {
            format!("<rect x='{x}' y='{y}' width='{width}' height='1' fill='rgb({r},{g},{b})'/>")
        };
        let cells: String = (0..1024).map(|cell| rectangle(cell % 32, cell / 32, 1, shade(cell))).collect();
        let bar = rectangle(0, 32, 16, [33, 33, 201]);
        let svg = format!("<svg xmlns='http://www.w3.org/2000/svg' width='32' height='33'>{cells}{bar}</svg>");
        let drawn = Pixmap::decode_png(&png(&tree(&svg).unwrap()).unwrap()).unwrap();
        let at = |x: u32, y: u32| drawn.pixel(3 * x + 1, 3 * y + 1).map(|p| [p.red(), p.green(), p.blue()]).unwrap();
        assert_eq!([at(0, 32), at(31, 32)], [[33, 33, 201], [255; 3]]);
        for cell in 0..1024 {
            assert!(at(cell % 32, cell / 32).iter().zip(shade(cell)).all(|(a, b)| a.abs_diff(b) <= 4), "{cell}");
        }
    }
}
