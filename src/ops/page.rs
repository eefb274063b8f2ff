//! `page`: tables and figures on one page that opens offline.

use serde::{Deserialize, Serialize};

use super::presentation::Heading;
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    report::{page, section::Section},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    heading: Heading,
}

impl Component for Page {
    const NAME: &'static str = "page";
    const MODULE: &'static str = module_path!();
}

impl Operation for Page {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("sections")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let sections = inputs
            .many("sections")
            .map(|input| Section::from_json(&input.read("section.json")?))
            .collect::<Result<Vec<_>>>()?;
        Ok(Artifact::default().with("index.html", page::html(&self.heading.section(Vec::new()), &sections)?))
    }
}
