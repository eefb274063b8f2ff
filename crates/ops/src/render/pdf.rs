//! A chart as a vector PDF, with the glyphs that it uses embedded as a font.
//!
//! It draws what `chart` writes: paths in plain colours, clipped panels and text.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Write,
};

use calibo_base::Result;
use flate2::{Compression, write::ZlibEncoder};
use pdf_writer::{
    Content, Filter, Name, Pdf, Rect, Ref, Str,
    types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap},
};
use resvg::{
    tiny_skia::{self, PathSegment},
    usvg::{self, Node, Paint, Transform},
};
use skrifa::{
    FontRef, MetadataProvider,
    instance::{LocationRef, Size},
};
use subsetter::GlyphRemapper;

use super::raster::failed;

/// A chart has 100 units to the inch, and a PDF has 72.
const POINTS_PER_UNIT: f32 = 0.72;
const FONT: Name = Name(b"F");
const FONT_NAME: Name = Name(b"CALIBO+DejaVuSans");
const IDENTITY: SystemInfo = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

pub fn pdf(tree: &usvg::Tree) -> Result<Vec<u8>> {
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| side * POINTS_PER_UNIT);
    let mut page = Page {
        content: Content::new(),
        glyphs: GlyphRemapper::new(),
        texts: BTreeMap::new(),
        opacities: BTreeSet::new(),
    };
    page.content.transform([POINTS_PER_UNIT, 0.0, 0.0, -POINTS_PER_UNIT, 0.0, height]);
    page.group(tree.root());
    let [catalogue, pages, first, contents, font] = [1, 2, 3, 4, 5].map(Ref::new);
    let mut file = Pdf::new();
    file.catalog(catalogue).pages(pages);
    file.pages(pages).kids([first]).count(1);
    {
        let mut sheet = file.page(first);
        let mut resources =
            sheet.parent(pages).media_box(Rect::new(0.0, 0.0, width, height)).contents(contents).resources();
        resources.fonts().pair(FONT, font);
        let mut states = resources.ext_g_states();
        for &percent in &page.opacities {
            let mut state =
                states.insert(Name(state_name(percent).as_bytes())).start::<pdf_writer::writers::ExtGraphicsState>();
            state.non_stroking_alpha(f32::from(percent) / 100.0);
        }
    }
    page.embed_font(&mut file, font)?;
    file.stream(contents, &packed(&page.content.finish())?).filter(Filter::FlateDecode);
    Ok(file.finish())
}

fn packed(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut packer = ZlibEncoder::new(Vec::new(), Compression::default());
    packer.write_all(bytes).and_then(|()| packer.finish()).map_err(failed)
}

fn state_name(percent: u8) -> String {
    format!("A{percent}")
}

fn matrix(Transform { sx, ky, kx, sy, tx, ty }: Transform) -> [f32; 6] {
    [sx, ky, kx, sy, tx, ty]
}

fn colour(paint: &Paint) -> [f32; 3] {
    let Paint::Color(colour) = paint else { return [0.0; 3] };
    [colour.red, colour.green, colour.blue].map(|part| f32::from(part) / 255.0)
}

struct Page {
    content: Content,
    glyphs: GlyphRemapper,
    /// The text of each glyph in the subset, so that readers can search and copy it.
    texts: BTreeMap<u16, String>,
    /// The opacities of the fills, in percent.
    opacities: BTreeSet<u8>,
}

impl Page {
    fn group(&mut self, group: &usvg::Group) {
        self.content.save_state().transform(matrix(group.transform()));
        for node in group.clip_path().into_iter().flat_map(|clip| clip.root().children()) {
            if let Node::Path(path) = node {
                self.outline(path.data());
                self.content.clip_nonzero().end_path();
            }
        }
        for node in group.children() {
            match node {
                Node::Group(inner) => self.group(inner),
                Node::Path(path) => self.path(path),
                Node::Text(text) => self.text(text),
                Node::Image(_) => {}
            }
        }
        self.content.restore_state();
    }

    fn outline(&mut self, path: &tiny_skia::Path) {
        let mut last = tiny_skia::Point::zero();
        for segment in path.segments() {
            let content = &mut self.content;
            (_, last) = match segment {
                PathSegment::MoveTo(to) => (content.move_to(to.x, to.y), to),
                PathSegment::LineTo(to) => (content.line_to(to.x, to.y), to),
                PathSegment::QuadTo(by, to) => {
                    let [a, b] = [last, to].map(|end| [(end.x + 2.0 * by.x) / 3.0, (end.y + 2.0 * by.y) / 3.0]);
                    (content.cubic_to(a[0], a[1], b[0], b[1], to.x, to.y), to)
                }
                PathSegment::CubicTo(a, b, to) => (content.cubic_to(a.x, a.y, b.x, b.y, to.x, to.y), to),
                PathSegment::Close => (content.close_path(), last),
            };
        }
    }

    fn fill_with(&mut self, fill: &usvg::Fill) {
        let [red, green, blue] = colour(fill.paint());
        let percent = (100.0 * fill.opacity().get()).round() as u8;
        self.opacities.insert(percent);
        self.content.set_fill_rgb(red, green, blue).set_parameters(Name(state_name(percent).as_bytes()));
    }

    fn path(&mut self, path: &usvg::Path) {
        if let Some(fill) = path.fill() {
            self.fill_with(fill);
            self.outline(path.data());
            self.content.fill_nonzero();
        }
        if let Some(stroke) = path.stroke() {
            let [red, green, blue] = colour(stroke.paint());
            let dashes = stroke.dasharray().unwrap_or_default().iter().copied();
            let is_round = stroke.linejoin() == usvg::LineJoin::Round;
            self.content
                .set_stroke_rgb(red, green, blue)
                .set_line_width(stroke.width().get())
                .set_dash_pattern(dashes, 0.0);
            self.content.set_line_join(if is_round { LineJoinStyle::RoundJoin } else { LineJoinStyle::MiterJoin });
            self.outline(path.data());
            self.content.stroke();
        }
    }

    fn text(&mut self, text: &usvg::Text) {
        for span in text.layouted() {
            span.fill.iter().for_each(|fill| self.fill_with(fill));
            self.content.begin_text();
            for glyph in &span.positioned_glyphs {
                let code = self.glyphs.remap(glyph.id.0 as u16);
                self.texts.entry(code).or_insert_with(|| glyph.text.clone());
                // The glyph's own transform scales font units to the font's size, which the PDF font does itself.
                let own = glyph.outline_transform();
                let scale = own.sx.hypot(own.ky).recip();
                self.content.set_font(FONT, glyph.font_size()).set_text_matrix(matrix(own.pre_scale(scale, scale)));
                self.content.show(Str(&code.to_be_bytes()));
            }
            self.content.end_text();
        }
    }

    fn embed_font(&self, file: &mut Pdf, font: Ref) -> Result<()> {
        let [glyphs, descriptor, program, unicode] = [1, 2, 3, 4].map(|offset| Ref::new(font.get() + offset));
        let face = FontRef::new(dejavu::sans::regular()).map_err(failed)?;
        let thousandths = Size::new(1000.0);
        let widths = face.glyph_metrics(thousandths, LocationRef::default());
        let metrics = face.metrics(thousandths, LocationRef::default());
        let bounds = metrics.bounds.unwrap_or_default();
        file.type0_font(font)
            .base_font(FONT_NAME)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs)
            .to_unicode(unicode);
        (file.cid_font(glyphs).subtype(CidFontType::Type2).base_font(FONT_NAME).system_info(IDENTITY))
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"))
            .widths()
            .consecutive(0, self.glyphs.remapped_gids().map(|id| widths.advance_width(id.into()).unwrap_or_default()));
        (file.font_descriptor(descriptor).name(FONT_NAME).flags(FontFlags::SYMBOLIC).italic_angle(0.0).stem_v(80.0))
            .bbox(Rect::new(bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max))
            .ascent(metrics.ascent)
            .descent(metrics.descent)
            .cap_height(metrics.cap_height.unwrap_or(metrics.ascent))
            .font_file2(program);
        let subset = subsetter::subset(dejavu::sans::regular(), 0, &self.glyphs).map_err(failed)?;
        file.stream(program, &packed(&subset)?).filter(Filter::FlateDecode);
        let mut map = UnicodeCmap::<u16>::new(Name(b"Custom"), IDENTITY);
        self.texts.iter().for_each(|(&code, text)| map.pair_with_multiple(code, text.chars()));
        file.cmap(unicode, &map.finish());
        Ok(())
    }
}
