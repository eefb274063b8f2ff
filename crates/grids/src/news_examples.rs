//! The operation `news_examples`.

use calibo_base::{Error, Result, component::Component};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_ops::unless_default::is_default;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    examples::{Split, sample, write},
    neural::{Texts, Tokenizer, Vocabulary},
};

/// A seeded sample of AG News, as numbered words.
///
/// Ports: `articles`.
///
/// Files: `texts.data`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewsExamples {
    training: usize,
    validation: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    tokenizer: Tokenizer,
    #[serde(default, skip_serializing_if = "is_default")]
    vocabulary: Vocabulary,
}

impl Component for NewsExamples {
    const NAME: &'static str = "news_examples";
    const MODULE: &'static str = module_path!();
}

impl Operation for NewsExamples {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("articles")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("articles")?;
        let bytes = input.read(input.names().first().unwrap_or(&"file"))?;
        let mut articles = Vec::new();
        for record in csv::ReaderBuilder::new().has_headers(false).from_reader(&*bytes).deserialize() {
            match record
                .ok()
                .filter(|(class, ..): &(u8, String, String)| (1..=Texts::CLASSES).contains(&usize::from(*class)))
            {
                Some((class, title, description)) => articles.push((class - 1, format!("{title} {description}"))),
                None => {
                    let cause = format!(
                        "{}, row {}: this is not a class from 1 to 4, a title and a description",
                        input.label(),
                        articles.len() + 1
                    );
                    return Err(Error::input(cause).hint("give a CSV file without a header"));
                }
            }
        }
        let rows = sample(articles.len(), self.training, self.validation, Split::Random)?;
        write(
            "texts.data",
            &Texts::new(
                &rows.into_iter().map(|row| articles[row].clone()).collect::<Vec<_>>(),
                self.training,
                self.tokenizer,
                self.vocabulary,
            ),
        )
    }
}
