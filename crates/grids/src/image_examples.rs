//! The operation `image_examples`.

use calibo_base::{Error, Result, component::Component};
use calibo_engine::operation::{Artifact, Input, Inputs, Operation, Port};
use calibo_ops::unless_default::is_default;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    examples::{Split, sample, write},
    neural::{Images, SIDE},
};

/// A sample of an image set in the IDX format.
///
/// Ports: `images`, `labels`.
///
/// Files: `images.data`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImageExamples {
    training: usize,
    validation: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    split: Split,
}

impl Component for ImageExamples {
    const NAME: &'static str = "image_examples";
    const MODULE: &'static str = module_path!();
}

impl Operation for ImageExamples {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("images"), Port::One("labels")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (images, labels) = (inputs.one("images")?, inputs.one("labels")?);
        let (pixels, classes) = (read_idx(images, &[SIDE, SIDE])?, read_idx(labels, &[])?);
        if pixels.len() != classes.len() * SIDE * SIDE
            || classes.iter().any(|&class| usize::from(class) >= Images::CLASSES)
        {
            return Err(Error::input(format!(
                "{} must hold a class from 0 to 9 for each image in {}",
                labels.label(),
                images.label()
            )));
        }
        let rows = sample(classes.len(), self.training, self.validation, self.split)?;
        let chosen: Vec<u8> =
            rows.iter().flat_map(|row| &pixels[row * SIDE * SIDE..][..SIDE * SIDE]).copied().collect();
        write(
            "images.data",
            &Images {
                pixels: &chosen,
                classes: &rows.iter().map(|&row| classes[row]).collect::<Vec<_>>(),
                training: self.training,
            },
        )
    }
}

/// The bytes of an IDX file whose items have the shape `sides`.
fn read_idx(input: &dyn Input, sides: &[usize]) -> Result<Vec<u8>> {
    let bytes = input.read(input.names().first().unwrap_or(&"file"))?;
    let (header, body) = bytes.split_at(bytes.len().min(8 + 4 * sides.len()));
    let found: Vec<usize> = header.as_chunks().0.iter().map(|&field| u32::from_be_bytes(field) as usize).collect();
    let item: usize = sides.iter().product();
    // The marker says "unsigned bytes", and how many dimensions.
    if found != [&[0x801 + sides.len(), body.len() / item], sides].concat() || body.len() % item != 0 {
        return Err(Error::input(format!(
            "{} is not a whole, unpacked IDX file of {}",
            input.label(),
            if item == 1 { "labels" } else { "28×28 images" }
        )));
    }
    Ok(body.to_vec())
}
