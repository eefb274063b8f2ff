//! Every public path of the first release, and the bounds and lifetimes that it had.

use calibo::acquisition::planning::{
    Abilities, EntropySearch, Glasses, GpUcb, Improvement, LargestVariance, Lse, MaxValueEntropy, Memory,
    MinimumRegret, RandomAction, Rule, Situation, Straddle, TruVar, TwoStep, rules,
};
use calibo::acquisition::{
    Acquisition, ExpectedImprovement, Outlook, RandomSearch, Thompson, UpperConfidenceBound, acquisitions,
};
use calibo::calibration::{Allowance, Curve, CurveSpread, GaussianModel, Levels, Score};
use calibo::cli::{main, main_with};
use calibo::numeric::{Points, Rng, Seed, with_portable_kernels};
use calibo::pipeline::{
    Artifact, Coordinates, Extensions, Input, Inputs, Operation, Port, Scalar, read_table, write_csv,
};
use calibo::problem::Twist::{Costs, Fidelities, LevelSet, NoiseLevels, Optimum};
use calibo::problem::{Action, Domain, Goal, Observations, Split, SyntheticProblem, Twist};
use calibo::search::theory::{
    InformationGain, Outlay, best_level, information_gain, shrinking_cost, sufficient_cost, truvar_steps, ucb_steps,
};
use calibo::search::{Campaign, Metrics, PoolSearch, Record, Simulation, Start, Step, Trace};
use calibo::stats::{Correlation, Errors, Formula, Regression, Term};
use calibo::surrogate::gp::{Belief, Gp as SameGp, GpPosterior, Hyperparameters, Kernel, Lengthscales, Prior};
use calibo::surrogate::{
    BayesianNetwork, Bnn, BnnSmall, Conventions, DeepEnsemble, Draw, Features, FitSeeds, Gp, Posterior, Prediction,
    RandomForest, Spread, Surrogate, surrogates,
};
use calibo::table::{Table, Values};
use calibo::{Component, Error, ErrorKind, Registry, Result, Selected};

/// A posterior need not be `Send`.
struct Local(std::rc::Rc<f64>);

impl Posterior for Local {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        Ok(Prediction::new(vec![*self.0; points.count()], vec![1.0; points.count()]))
    }
}

struct Own;

impl Acquisition for Own {
    fn scores(&self, outlook: &Outlook<'_>, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(outlook.beliefs(None)?.map(|(mean, _)| outlook.best - mean).collect())
    }
}

impl Rule for Own {
    fn abilities(&self) -> Abilities {
        Abilities::new("own", &[Twist::Optimum, LevelSet], false)
    }

    fn scores(&self, situation: &Situation<'_>, memory: &Memory, _: &mut Rng) -> Result<Vec<f64>> {
        let belief: &Belief<'_> = situation.belief;
        Ok(memory.open.iter().map(|&point| belief.sd(point)).collect())
    }
}

fn campaign<'a>(domain: &'a Domain, rule: &'a dyn Rule) -> Result<Campaign<'a>> {
    rule.abilities().check(&domain.twists(Goal::Maximize))?;
    Campaign::new(domain, Goal::Maximize, Hyperparameters::new(Kernel::Rbf, vec![1.0]), rule, Seed::of([0]))
}
