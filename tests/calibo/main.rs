//! Tests through the public interface and the real binary. They form one program, which links once.

mod audit;
mod calibration;
mod commands;
mod crashes;
mod fingerprints;
mod golden;
mod grids;
mod housekeeping;
mod invalidation;
mod kernels;
mod random_graphs;
mod rebuild;
mod refusals;
mod server;
mod study;
mod support;
mod thompson;
