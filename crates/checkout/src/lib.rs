//! This crate has no code. Its manifest turns on the features that belong to a build in calibo's own workspace.
//!
//! It is a default member, so `cargo run`, `cargo build` and `cargo test` take it in, and so does the Python package.
//! Those builds always follow `Cargo.lock`. `cargo install` and a crate that depends on calibo never see it.
