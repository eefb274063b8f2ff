//! The fingerprints of the code that this program was built from.

use std::{any::TypeId, sync::LazyLock};

use calibo_engine::key::code::{Fingerprints, Unit};

pub const UNLOCKED: &str = "Note: this calibo does not know the versions of its dependencies, so it shares no results \
    with another build. To share them, install it with `--locked --features own-lock-file`, or build your own crate \
    with CALIBO_LOCK_FILE set to its Cargo.lock.";

/// The table that `build.rs` writes.
static WRITTEN: Fingerprints = include!(concat!(env!("OUT_DIR"), "/fingerprints.rs"));

/// Without a lock file, the identity of this crate stands in for the version of each dependency. Cargo derives it from
/// every version beneath the crate, and a `TypeId` holds it. A mark from the build script would not do, because the
/// script need not run again when a dependency is updated.
pub static FINGERPRINTS: LazyLock<Fingerprints> = LazyLock::new(|| {
    struct ThisCrate;
    let identity = blake3::hash(format!("{:?}", TypeId::of::<ThisCrate>()).as_bytes()).to_string().leak() as &str;
    let is_unknown = |unit: &Unit| !WRITTEN.is_locked && unit.name.starts_with("crate ");
    let completed = |unit: &Unit| Unit { digest: if is_unknown(unit) { identity } else { unit.digest }, ..*unit };
    Fingerprints { units: Vec::from_iter(WRITTEN.units.iter().map(completed)).leak(), ..WRITTEN }
});
