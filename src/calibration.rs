//! How well predicted uncertainty matches observed errors.
//!
//! ```
//! use calibo::calibration::{Allowance, Curve, Levels, Score};
//!
//! // The truth spreads over ±5, but the model is sure that it is 0 ± 0.1.
//! let truth: Vec<f64> = (0..100).map(|i| f64::from(i) / 10.0 - 5.0).collect();
//! let levels = Levels::default();
//! let score = Score::new(&truth, &[0.0; 100], &[0.1; 100], &levels)?;
//! assert!(Curve::new(&score, &levels).mse() > Allowance::of_perfect_model(100, &levels).mse);
//! # Ok::<(), calibo::Error>(())
//! ```

pub use calibo_core::calibration::{Allowance, Curve, CurveSpread, GaussianModel, Levels, Score};
