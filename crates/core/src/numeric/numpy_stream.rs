//! The numbers of NumPy's `RandomState`, with which Foldager et al. drew their synthetic problems.

use rand_mt::Mt;

pub struct NumpyStream {
    twister: Mt,
    /// The polar method makes two normals at a time.
    spare_normal: Option<f64>,
}

impl NumpyStream {
    pub fn new(seed: u32) -> Self {
        Self { twister: Mt::new(seed), spare_normal: None }
    }

    /// A number in [0, 1), from 27 bits of one output and 26 of the next.
    pub fn uniform(&mut self) -> f64 {
        let high = u64::from(self.twister.next_u32() >> 5);
        let low = u64::from(self.twister.next_u32() >> 6);
        (high << 26 | low) as f64 / (1u64 << 53) as f64
    }

    /// A standard normal, by Marsaglia's polar method.
    pub fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let [first, second] = [(); 2].map(|()| 2.0 * self.uniform() - 1.0);
            let square = first * first + second * second;
            if 0.0 < square && square < 1.0 {
                let stretch = (-2.0 * libm::log(square) / square).sqrt();
                self.spare_normal = Some(stretch * first);
                return stretch * second;
            }
        }
    }

    /// The numbers below `count`, shuffled from the last place down. A draw that is too large is rejected.
    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..count);
        for place in (1..count).rev() {
            let mask = usize::MAX >> place.leading_zeros();
            let other = loop {
                let drawn = self.twister.next_u32() as usize & mask;
                if drawn <= place {
                    break drawn;
                }
            };
            order.swap(place, other);
        }
        order
    }
}
