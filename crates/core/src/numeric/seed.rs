//! Random streams that are named by their purpose, so that no result depends on the order of work or on threads.

use rand::SeedableRng;

/// The generator behind every random draw.
pub type Rng = rand_chacha::ChaCha8Rng;

/// The name of a random stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed([u8; 32]);

impl Seed {
    /// The stream of something identified by `parts`, such as a problem, a dimension and a number.
    pub fn of<T: ToString>(parts: impl IntoIterator<Item = T>) -> Self {
        parts.into_iter().fold(Self([0; 32]), Self::child)
    }

    /// An independent stream for one purpose.
    pub fn child(self, purpose: impl ToString) -> Self {
        Self(blake3::keyed_hash(&self.0, purpose.to_string().as_bytes()).into())
    }

    /// The stream, from its start.
    pub fn rng(self) -> Rng {
        Rng::from_seed(self.0)
    }
}
