//! A split: `pool.bin` and `test.bin`, each with the objective last.

use calibo_base::{
    Result,
    table::{Table, Values},
};
use calibo_core::problem::{Observations, Split};
use calibo_engine::operation::{Artifact, Input};
use calibo_table::binary;

pub fn write(split: &Split) -> Result<Artifact> {
    let encode = |part: &Observations| {
        let inputs = (0..part.x().dim()).map(|input| (format!("x{}", input + 1), part.x().column(input)));
        let columns =
            inputs.chain([("y".to_owned(), part.y())]).map(|(name, cells)| (name, Values::Numbers(cells.to_vec())));
        binary::encode(&Table::new(columns)?)
    };
    Ok(Artifact::default().with("pool.bin", encode(&split.pool)?).with("test.bin", encode(&split.test)?))
}

pub fn read(input: &dyn Input) -> Result<Split> {
    let decode = |name: &str| {
        let table = binary::decode(&input.read(name)?)?;
        let inputs: Vec<&str> = table.names().filter(|name| *name != "y").collect();
        Observations::new(table.matrix(&inputs)?, table.numbers("y")?)
    };
    Split::new(decode("pool.bin")?, decode("test.bin")?)
}
