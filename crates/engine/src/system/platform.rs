//! Where results are computed.

use std::env::consts::{ARCH, OS};

/// Names the OS, the architecture and the vector width, for the record.
pub fn platform() -> String {
    #[cfg(target_arch = "x86_64")]
    let vectors = [("-avx512", is_x86_feature_detected!("avx512f")), ("-avx2", is_x86_feature_detected!("avx2"))];
    #[cfg(not(target_arch = "x86_64"))]
    let vectors = [("", true)];
    let widest = vectors.iter().find(|(_, present)| *present).map_or("", |(name, _)| name);
    format!("{OS}-{ARCH}{widest}")
}

/// Whether `recorded` names another OS or architecture, whose system libraries may give other bits. Another vector
/// width is no other platform, since calibo's kernels must give the same bits at every width.
pub fn is_other_platform(recorded: &str) -> bool {
    !recorded.split('-').take(2).eq([OS, ARCH])
}
