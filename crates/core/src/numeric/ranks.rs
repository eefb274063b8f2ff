//! Points by their rank in each input. A comparison with a threshold then takes 16 bits in place of 64, and is exact.

use ndarray::ArrayView2;

/// The ranks of this many points in one input.
pub(crate) type Ranks = [[i16; 32]; 4];

/// Some points, ranked among themselves.
#[derive(Debug, Clone)]
pub(crate) struct Ranked {
    /// Each input's values, in rising order.
    sorted: Vec<Vec<f64>>,
    /// By block of points, and then by input. The last block is padded.
    pub blocks: Vec<Ranks>,
}

impl Ranked {
    pub const BLOCK_POINTS: usize = 128;
    /// Sections this short are quick to sort, and their ranks fit in 16 bits.
    pub const MOST_POINTS: usize = 64 * Self::BLOCK_POINTS;

    pub fn new(rows: ArrayView2<f64>) -> Self {
        let dim = rows.ncols();
        let mut blocks = vec![Ranks::default(); rows.nrows().div_ceil(Self::BLOCK_POINTS) * dim];
        let rank = |(input, column): (usize, ndarray::ArrayView1<f64>)| {
            let mut order: Vec<(f64, usize)> = column.iter().copied().zip(0..).collect();
            order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            for (rank, &(_, point)) in order.iter().enumerate() {
                let block = &mut blocks[point / Self::BLOCK_POINTS * dim + input];
                block.as_flattened_mut()[point % Self::BLOCK_POINTS] = rank as i16;
            }
            order.into_iter().map(|(value, _)| value).collect()
        };
        let sorted = rows.columns().into_iter().enumerate().map(rank).collect();
        Self { sorted, blocks }
    }

    /// The highest rank whose value is at most `threshold`, or −1 if there is none.
    pub fn last_within(&self, input: usize, threshold: f64) -> i16 {
        self.sorted[input].partition_point(|&value| value <= threshold) as i16 - 1
    }
}
