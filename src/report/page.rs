//! The report as one HTML file.

use minijinja::{Environment, context, value::Serde};

use super::section::Section;
use crate::error::{Error, Result};

pub fn html(head: &Section, sections: &[Section]) -> Result<String> {
    // The name's ending turns escaping on.
    let page = Environment::new().render_named_str(
        "page.html",
        include_str!("page.html"),
        context! { head => Serde(head), sections => Serde(sections) },
    );
    page.map(|page| page.replace("\r\n", "\n") + "\n")
        .map_err(|cause| Error::failure(format!("cannot make the page: {cause}")))
}
