//! Fingerprints this crate's source, and tells it whether it is being optimised.

fn main() -> Result<(), calibo_fingerprint::Failure> {
    println!("cargo::rustc-check-cfg=cfg(optimised)");
    if ["2", "3"].contains(&std::env::var("OPT_LEVEL")?.as_str()) {
        println!("cargo::rustc-cfg=optimised");
    }
    calibo_fingerprint::describe_this_crate()
}
