//! Where results are computed.

use std::env::consts::{ARCH, OS};

/// Names the OS, the architecture and the vector width, since libraries can give other bits when these differ.
pub fn platform() -> String {
    #[cfg(target_arch = "x86_64")]
    let vectors = [("-avx512", is_x86_feature_detected!("avx512f")), ("-avx2", is_x86_feature_detected!("avx2"))];
    #[cfg(not(target_arch = "x86_64"))]
    let vectors = [("", true)];
    let widest = vectors.iter().find(|(_, present)| *present).map_or("", |(name, _)| name);
    format!("{OS}-{ARCH}{widest}")
}
