//! calibo's one error type. It says what went wrong, where, and what to do about it.

use std::{fmt, io, ops::Range, path::Path, sync::Arc};

/// A result whose error is calibo's.
pub type Result<T> = std::result::Result<T, Error>;

/// Whose fault an error is. It decides the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// A file, a setting or an argument is wrong.
    Input,
    /// The input was valid, but the work failed.
    Failure,
    /// Stored bytes are missing, or differ from their digest.
    Damage,
}

/// A range of bytes in a text file.
#[derive(Debug, Clone)]
#[doc(hidden)]
pub struct Place {
    pub file: Arc<str>,
    pub text: Arc<str>,
    pub bytes: Range<usize>,
}

impl Place {
    pub fn line(&self) -> usize {
        let before = self.text.bytes().take(self.bytes.start);
        1 + before.filter(|&byte| byte == b'\n').count()
    }
}

/// What went wrong, where, and what to do about it.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// The end of what a program printed.
    output: String,
    hint: Option<String>,
    place: Option<Place>,
    key: Vec<String>,
}

impl Error {
    fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, output: String::new(), hint: None, place: None, key: Vec::new() }))
    }

    /// A file, a setting or an argument is wrong.
    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message.into())
    }

    /// The input was valid, but the work failed.
    pub fn failure(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failure, message.into())
    }

    /// Stored bytes are missing, or differ from their digest.
    pub fn damage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damage, message.into())
    }

    /// An error such as "unknown column `yeild`". Its hint suggests the nearest of the `known` names, or lists them.
    pub fn unknown<S: AsRef<str>>(what: &str, word: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MAX_LISTED: usize = 30;
        let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let likeness = |name: &str| strsim::jaro_winkler(&name.to_lowercase(), &word.to_lowercase());
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = match nearest {
            None => format!("there is no {what} to choose here"),
            Some(name) if likeness(name) > 0.8 => format!("did you mean `{name}`?"),
            Some(_) => {
                let more = if known.len() > MAX_LISTED { ", …" } else { "" };
                format!("choose from: {}{more}", known[..known.len().min(MAX_LISTED)].join(", "))
            }
        };
        Self::input(format!("unknown {what} `{word}`")).hint(hint)
    }

    /// A file could not be read.
    pub fn reading(path: &Path, cause: io::Error) -> Self {
        Self::input(format!("cannot read {}: {cause}", path.display()))
    }

    /// A file could not be written.
    pub fn writing(path: &Path, cause: io::Error) -> Self {
        Self::failure(format!("cannot write {}: {cause}", path.display()))
    }

    /// Adds a hint that says what to do about the error.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Adds the end of what a failed program printed, which follows the message.
    pub fn with_output(mut self, output: impl Into<String>) -> Self {
        self.0.output = output.into();
        self
    }

    /// What went wrong, without its place or a program's output.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Prefixes the message with what was being done.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Names the setting at fault, so that the engine can find its TOML line. Each further call adds an enclosing key.
    pub fn under(mut self, key: impl Into<String>) -> Self {
        self.0.key.insert(0, key.into());
        self
    }

    /// Points at `place`, unless a narrower place is known already.
    #[doc(hidden)]
    pub fn at(mut self, place: &Place) -> Self {
        self.0.place.get_or_insert_with(|| place.clone());
        self
    }

    /// Whether the input was wrong or the work failed.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The hint, if the error has one.
    pub fn advice(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    #[doc(hidden)]
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    #[doc(hidden)]
    pub fn key(&self) -> &[String] {
        &self.0.key
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place() {
            write!(f, "{}:{}: ", place.file, place.line())?;
        }
        f.write_str(&self.0.message)?;
        if self.0.output.is_empty() { Ok(()) } else { write!(f, ". Its output ends:\n{}", self.0.output) }
    }
}

impl std::error::Error for Error {}
