//! calibo's internal table format, which keeps every bit of every number.

use calibo_base::{Error, Result, table::Table};

pub fn encode(table: &Table) -> Result<Vec<u8>> {
    postcard::to_stdvec(table).map_err(|cause| Error::failure(format!("cannot encode a table: {cause}")))
}

pub fn decode(bytes: &[u8]) -> Result<Table> {
    let columns = postcard::from_bytes::<Vec<(String, _)>>(bytes);
    Table::new(columns.map_err(|cause| Error::input(format!("this is not one of calibo's tables: {cause}")))?)
}

#[cfg(test)]
mod tests {
    use calibo_base::table::{Table, Values};

    #[test]
    fn the_sign_of_a_nan_changes_no_byte() {
        let encode = |x: f64| super::encode(&Table::new([("x", Values::Numbers(vec![x]))]).unwrap()).unwrap();
        let npy = |x: f64| crate::npy::write(&ndarray::array![[x]]);
        assert_eq!((encode(f64::NAN), npy(f64::NAN)), (encode(-f64::NAN), npy(-f64::NAN)));
        assert_ne!(encode(0.0), encode(-0.0));
    }
}
