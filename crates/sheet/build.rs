//! Fingerprints this crate's source.

fn main() -> Result<(), calibo_fingerprint::Failure> {
    calibo_fingerprint::describe_this_crate()
}
