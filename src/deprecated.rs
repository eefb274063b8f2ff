//! Earlier names, which keep working.

// A type alias could warn of this one, but `use Twist::Costs` does not work through an alias.
pub use calibo_core::problem::ProblemFeature as Twist;
use calibo_core::{
    acquisition::{
        AcquisitionContext,
        planning::{Capabilities, RuleContext, RuleState},
    },
    search::theory::MeasurementCost,
};

/// The earlier name of [`AcquisitionContext`].
#[deprecated(note = "it is called `AcquisitionContext` now")]
pub type Outlook<'a> = AcquisitionContext<'a>;

/// The earlier name of [`RuleContext`].
#[deprecated(note = "it is called `RuleContext` now")]
pub type Situation<'a> = RuleContext<'a>;

/// The earlier name of [`Capabilities`].
#[deprecated(note = "it is called `Capabilities` now")]
pub type Abilities = Capabilities;

/// The earlier name of [`RuleState`].
#[deprecated(note = "it is called `RuleState` now")]
pub type Memory = RuleState;

/// The earlier name of [`MeasurementCost`].
#[deprecated(note = "it is called `MeasurementCost` now")]
pub type Outlay = MeasurementCost;
