//! BLAKE3 digests.

use std::{fmt, str::FromStr};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const ENCODES: &str = "only a sequence of unknown length fails to encode";

/// A hash that identifies some bytes. It is hexadecimal in text, and 32 bytes in binary formats.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// The digest of a value's encoding, which gives every list its length and every variant a tag.
    pub fn of(value: &impl Serialize) -> Self {
        // Most values fit in this much room, which saves growing a list several times.
        Self::of_bytes(&postcard::to_extend(value, Vec::with_capacity(512)).expect(ENCODES))
    }

    /// A random stream that depends on this digest alone.
    pub(crate) fn rng(self) -> ChaCha8Rng {
        ChaCha8Rng::from_seed(self.0)
    }

    /// The first 12 hexadecimal digits, which are enough to tell digests apart by eye.
    pub fn short(self) -> String {
        self.to_string()[..12].to_owned()
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect(ENCODES)
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl FromStr for Digest {
    type Err = blake3::HexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self(blake3::Hash::from_hex(text)?.into()))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { self.0.serialize(serializer) }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
        } else {
            Deserialize::deserialize(deserializer).map(Self)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Digest;

    #[test]
    fn the_same_text_in_another_shape_has_another_digest() {
        assert_ne!(Digest::of(&("ab", "c")), Digest::of(&("a", "bc")));
        assert_ne!(Digest::of(&vec![vec![1, 2], vec![3]]), Digest::of(&vec![vec![1], vec![2, 3]]));
        assert_ne!(Digest::of(&Ok::<u8, u8>(1)), Digest::of(&Err::<u8, u8>(1)));
    }
}
