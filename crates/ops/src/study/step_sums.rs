//! The operation `step_sums`.

use std::collections::BTreeMap;

use calibo_base::{Error, Result, component::Component};
use calibo_core::{calibration::Curve, numeric::summary::mean, search::Trace};
use calibo_engine::{
    coordinates::Coordinates,
    operation::{Artifact, Input, Inputs, Operation, Port},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trace;

/// The number in the name is the version of the format, a list of `Group` in postcard's encoding.
const FILE: &str = "sums.v1";

/// The sums of many runs' regret and calibration, step by step, in a form that is small enough to commit.
///
/// Ports: `traces`*.
///
/// Files: `sums.v1`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepSums {
    /// The axes to group the runs by.
    by: Vec<String>,
}

impl Component for StepSums {
    const NAME: &'static str = "step_sums";
    const MODULE: &'static str = module_path!();
}

/// The sums over the runs that agree in the axes `by`.
#[derive(Serialize, Deserialize)]
pub struct Group {
    pub axes: Coordinates,
    pub runs: usize,
    pub first_step: usize,
    pub levels: Vec<f64>,
    /// Regret by step, calibration error by step, and the run's mean calibration curve by level.
    pub series: [Series; 3],
}

#[derive(Serialize, Deserialize)]
pub struct Series {
    pub sums: Rounded,
    /// The sums of squares about the mean. Unlike plain squares, they lose no variance to rounding.
    pub squares: Rounded,
}

/// Numbers with 11 significant bits, which is enough for a plot. Each is stored as the difference between its leading
/// bits and those of the one before, which mostly fits in a byte.
#[derive(Serialize, Deserialize)]
pub struct Rounded(Vec<i32>);

impl Rounded {
    const DROPPED_BITS: u32 = 42;

    fn new(values: impl Iterator<Item = f64>) -> Self {
        let leading = values.map(|value| (value.to_bits() >> (Self::DROPPED_BITS - 1)).div_ceil(2) as i32);
        Self(leading.scan(0, |before, bits| Some(bits - std::mem::replace(before, bits))).collect())
    }

    pub fn values(&self) -> Vec<f64> {
        let add = |bits: &mut i32, difference: &i32| {
            *bits = bits.wrapping_add(*difference);
            Some(f64::from_bits((*bits as u64) << Self::DROPPED_BITS))
        };
        self.0.iter().scan(0, add).collect()
    }
}

impl Operation for StepSums {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("traces")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let mut members = BTreeMap::<Coordinates, Vec<&dyn Input>>::new();
        for input in inputs.many("traces") {
            members.entry(only(input.coordinates(), &self.by)?).or_default().push(input);
        }
        let groups = members.into_iter().map(|(axes, runs)| Group::new(axes, &runs)).collect::<Result<Vec<_>>>()?;
        let bytes = postcard::to_stdvec(&groups).map_err(|cause| Error::failure(cause.to_string()))?;
        Ok(Artifact::default().with(FILE, bytes))
    }
}

impl Group {
    fn new(axes: Coordinates, runs: &[&dyn Input]) -> Result<Self> {
        let traces = runs.iter().map(|&run| Ok(trace::read(run)?.0)).collect::<Result<Vec<_>>>()?;
        let shape = |trace: &Trace| (trace::first_step(trace), trace.records.len(), trace.levels.clone());
        let (first_step, _, levels) = shape(&traces[0]);
        if traces.iter().any(|trace| shape(trace) != shape(&traces[0])) {
            return Err(unlike(&axes));
        }
        let measured: Vec<[Vec<f64>; 3]> = traces.iter().map(measures).collect();
        let series = [0, 1, 2].map(|measure| {
            let at = |place: usize| measured.iter().map(move |run| run[measure][place]);
            let squares = |place: usize| {
                let centre = mean(at(place));
                at(place).map(|value| (value - centre) * (value - centre)).sum()
            };
            let places = 0..measured[0][measure].len();
            let sums = Rounded::new(places.clone().map(|place| at(place).sum()));
            Series { sums, squares: Rounded::new(places.map(squares)) }
        });
        Ok(Self { axes, runs: runs.len(), first_step, levels: levels.probabilities().to_vec(), series })
    }
}

fn measures(trace: &Trace) -> [Vec<f64>; 3] {
    let curves: Vec<Curve> = trace.records.iter().map(|record| Curve::new(&record.score, &trace.levels)).collect();
    let mean_share = |level: usize| mean(curves.iter().map(|curve| curve.points()[level].1));
    [
        trace.records.iter().map(|record| record.regret).collect(),
        curves.iter().map(Curve::mse).collect(),
        (0..trace.levels.probabilities().len()).map(mean_share).collect(),
    ]
}

pub fn read(input: &dyn Input) -> Result<Vec<Group>> {
    postcard::from_bytes(&input.read(FILE)?)
        .map_err(|cause| Error::input(format!("{} holds no sums of `step_sums`: {cause}", input.label())))
}

/// The coordinates on `axes` alone.
pub fn only(all: &Coordinates, axes: &[String]) -> Result<Coordinates> {
    if let Some(axis) = axes.iter().find(|axis| all.get(axis).is_none()) {
        return Err(Error::unknown("axis", axis, all.axes()));
    }
    Ok(Coordinates(all.0.iter().filter(|(name, _)| axes.iter().any(|axis| **axis == **name)).cloned().collect()))
}

pub fn unlike(axes: &Coordinates) -> Error {
    Error::input(format!("the runs with {axes} differ in their steps or their levels"))
        .hint("add the axis that tells them apart to `by`")
}

#[cfg(test)]
mod tests {
    use super::Rounded;

    #[test]
    fn rounding_keeps_three_digits_and_exact_zeros() {
        let values = [0.0, 1.0, 1.999_999, 3e-300, -7.25e9, 0.123_456, 0.0];
        for (value, kept) in values.into_iter().zip(Rounded::new(values.into_iter()).values()) {
            assert!((kept - value).abs() <= value.abs() / 2048.0, "{value} became {kept}");
        }
    }
}
