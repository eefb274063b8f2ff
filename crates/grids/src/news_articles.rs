//! The operation `news_articles`.

use std::collections::{BTreeMap, HashSet};

use calibo_base::{Error, Result, component::Component, settings::require};
use calibo_engine::operation::{Artifact, Input, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::neural::Texts;

/// Several overlapping samples of AG News, as one file in the official layout.
///
/// Ports: `samples`*.
///
/// Files: `articles.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewsArticles {
    /// The layout of each file, by its coordinate `sample`.
    layouts: BTreeMap<String, Layout>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Layout {
    /// The column of the class, and the columns of the text. They count from 0.
    class: usize,
    text: Vec<usize>,
    /// The number of the first class, 0 or 1.
    first_class: u8,
    /// Whether the file has tabs and no quoting, in place of CSV.
    #[serde(default)]
    tabs: bool,
    /// How many rows at its start and at its end hold no whole article.
    #[serde(default)]
    skip: [usize; 2],
    /// Whether all its articles are kept, as those of an official file are. The others lose any that were seen before.
    #[serde(default)]
    whole: bool,
}

impl Component for NewsArticles {
    const NAME: &'static str = "news_articles";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        require("layouts", self.layouts.values().all(|layout| layout.first_class <= 1), "count classes from 0 or 1")
    }
}

impl Operation for NewsArticles {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("samples")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let mut seen = HashSet::new();
        let mut file = csv::Writer::from_writer(Vec::new());
        let failed = |cause: &dyn ToString| Error::failure(cause.to_string());
        let mut samples = Vec::new();
        for input in inputs.many("samples") {
            let name = input.coordinates().get("sample").map(ToString::to_string).unwrap_or_default();
            let layout = self.layouts.get(&name).ok_or_else(|| Error::unknown("layout", &name, self.layouts.keys()))?;
            samples.push((layout.whole, layout.articles(input)?));
        }
        samples.sort_by_key(|(whole, _)| !whole);
        for (whole, articles) in samples {
            for (class, text) in articles {
                // The samples differ in punctuation, spacing and case.
                let letters: String = text.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
                if seen.insert(letters) || whole {
                    file.serialize((class, "", text)).map_err(|cause| failed(&cause))?;
                }
            }
        }
        Ok(Artifact::default().with("articles.csv", file.into_inner().map_err(|cause| failed(&cause))?))
    }
}

impl Layout {
    /// Each article's class, from 1, and its text.
    fn articles(&self, input: &dyn Input) -> Result<Vec<(usize, String)>> {
        let bytes = input.read(input.names().first().unwrap_or(&"file"))?;
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).quoting(!self.tabs).delimiter(if self.tabs { b'\t' } else { b',' });
        let rows: Vec<_> = reader.from_reader(&*bytes).into_records().collect();
        let article = |row: &csv::StringRecord| {
            let number = row.get(self.class)?.trim().parse::<f64>().ok()? + 1.0 - f64::from(self.first_class);
            let class = (1..=Texts::CLASSES).find(|&class| class as f64 == number)?;
            let parts: Option<Vec<&str>> = self.text.iter().map(|&column| row.get(column)).collect();
            Some((class, parts?.join(" ")))
        };
        let read = |index: usize| {
            rows[index].as_ref().ok().and_then(article).ok_or_else(|| {
                Error::input(format!("{}, row {}: this is not a class and a text", input.label(), index + 1))
                    .hint("correct the file's entry under `layouts`")
            })
        };
        (self.skip[0]..rows.len().saturating_sub(self.skip[1])).map(read).collect()
    }
}
