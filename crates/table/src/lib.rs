//! Tables in files. `read` takes the files that people bring, in any common format. `binary` is the format that passes
//! between stages, which keeps every type and every bit. `csv`, `frame` and `npy` write the formats that other
//! programs read, and `frame` also sorts. `amend` gives a person's file back with a few cells added.

pub mod amend;
pub mod binary;
pub mod compare;
pub mod csv;
pub mod frame;
pub mod npy;
pub mod read;
