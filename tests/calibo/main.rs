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
mod own_table;
mod plain_gp;
mod planning;
mod programs;
mod random_graphs;
mod reading;
mod rebuild;
mod refusals;
mod server;
mod slurm;
mod study;
mod support;
mod thompson;
mod verdicts;
