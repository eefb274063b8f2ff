//! The operation `picture`.

use base64::{Engine, engine::general_purpose::STANDARD};
use calibo_base::{Error, Result, component::Component};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use resvg::tiny_skia::Pixmap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::Heading;
use crate::render::{chart::WIDTH, escape, raster, section::Section};

/// A figure that the user has drawn, as a section of the page.
///
/// Ports: `figure` (SVG or PNG).
///
/// Files: `figure.svg`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Picture {
    heading: Heading,
}

impl Component for Picture {
    const NAME: &'static str = "picture";
    const MODULE: &'static str = module_path!();
}

impl Operation for Picture {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("figure")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("figure")?;
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::input(format!("{} is no picture: {cause}", input.label())).hint("give an SVG or a PNG file")
        };
        let ending = |ending: &str| input.names().into_iter().find(|name| name.to_lowercase().ends_with(ending));
        let name = ending(".svg").or(ending(".png")).ok_or_else(|| refuse(&"no file ends in .svg or .png"))?;
        let bytes = input.read(name)?;
        let (kind, aspect) = if ending(".svg").is_some() {
            let size = raster::tree(&String::from_utf8_lossy(&bytes)).map_err(|cause| refuse(&cause))?.size();
            ("svg+xml", f64::from(size.height() / size.width()))
        } else {
            let pixels = Pixmap::decode_png(&bytes).map_err(|cause| refuse(&cause))?;
            ("png", f64::from(pixels.height()) / f64::from(pixels.width()))
        };
        let section = self.heading.section(Vec::new());
        let height = (WIDTH * aspect).ceil();
        // As an image, an SVG can run no script, and its styles cannot reach the page.
        let svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' role='img' \
             aria-label='{}'>\n<image width='{WIDTH}' height='{height}' href='data:image/{kind};base64,{}'/>\n</svg>\n",
            escape::xml(&section.title),
            STANDARD.encode(&bytes)
        );
        let artifact = Artifact::default().with("figure.svg", svg.clone());
        Ok(artifact.with("section.json", Section { svg: Some(svg), ..section }.to_json()?))
    }
}
