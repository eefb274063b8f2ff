//! A user's Python object with `ask` and `tell`, as a whole optimiser over a pool.

use calibo_base::{Result, component::Selected};
use calibo_core::{
    numeric::{Points, Seed},
    search::PoolOptimiser,
};
use rand::RngExt;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;

use super::{
    link::{Server, rows},
    program::Program,
};

pub(super) fn select(program: Program) -> Result<Selected<dyn PoolOptimiser>> {
    Server::select(program, &["x", "bounds", "seed"], |server| Box::new(AskAndTell(server)) as _)
}

struct AskAndTell(Server);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Asked {
    Row(usize),
    Point(Vec<f64>),
}

impl PoolOptimiser for AskAndTell {
    fn start(&self, pool: &Points, seed: Seed) -> Result<()> {
        let request = json!({ "request": "begin", "x": rows(pool), "seed": seed.rng().random::<u32>() });
        self.0.converse(|link| link.ask::<IgnoredAny>(&request).map(drop))
    }

    fn tell(&self, row: usize, value: f64) -> Result<()> {
        self.0.converse(|link| link.ask::<IgnoredAny>(&json!({ "request": "tell", "row": row, "y": value })).map(drop))
    }

    /// A point stands for the nearest row that is left.
    fn ask(&self, pool: &Points, available: &[bool]) -> Result<usize> {
        self.0.converse(|link| match link.ask(&json!({ "request": "ask" }))? {
            Asked::Row(row) => Ok(row),
            Asked::Point(point) if point.len() == pool.dim() => {
                let mut distances = vec![0.0; pool.count()];
                for (input, wanted) in point.iter().enumerate() {
                    distances
                        .iter_mut()
                        .zip(pool.column(input))
                        .for_each(|(sum, x)| *sum += (x - wanted) * (x - wanted));
                }
                let left = (0..pool.count()).filter(|&row| available[row]);
                Ok(left.min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or_default())
            }
            Asked::Point(point) => {
                Err(link.blame(format_args!("asked for a point of {} inputs, not {}", point.len(), pool.dim())))
            }
        })
    }
}
