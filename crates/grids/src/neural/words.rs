//! How a text is cut into words, and which of them count.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Tokenizer {
    /// Runs of letters and digits.
    #[default]
    Alphanumeric,
    /// As torchtext's `basic_english`: words end at spaces, and most marks of punctuation are words too.
    BasicEnglish,
}

/// The texts whose words get a vector.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Vocabulary {
    #[default]
    Training,
    All,
}

impl Tokenizer {
    /// The words, in lower case.
    pub fn words(self, text: &str) -> Vec<String> {
        if self == Self::Alphanumeric {
            let runs = text.split(|letter: char| !letter.is_alphanumeric());
            return runs.filter(|word| !word.is_empty()).map(str::to_lowercase).collect();
        }
        let mut spaced = String::new();
        for letter in text.to_lowercase().replace('"', "").replace("<br />", " ").chars() {
            match letter {
                '\'' | '.' | ',' | '(' | ')' | '!' | '?' => spaced.extend([' ', letter, ' ']),
                ';' | ':' => spaced.push(' '),
                _ => spaced.push(letter),
            }
        }
        spaced.split_whitespace().map(str::to_owned).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Tokenizer;

    #[test]
    fn only_basic_english_keeps_punctuation() {
        let text = "U.S. \"Oil\"-rich (AP): it's up;<BR />why?";
        assert_eq!(Tokenizer::Alphanumeric.words(text).join(" "), "u s oil rich ap it s up br why");
        assert_eq!(Tokenizer::BasicEnglish.words(text).join(" "), "u . s . oil-rich ( ap ) it ' s up why ?");
    }
}
